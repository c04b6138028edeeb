#include "cli/report.hpp"
#include "profile/catalog.hpp"
#include "profile/trust.hpp"
#include "util/format.hpp"
#include "util/write.hpp"

namespace cuenv {
namespace {

// The toolchain as it is now, for a lock that is being written.
std::optional<LockEntry> current_entry(const Launch& launch, Findings& findings)
{
  Host& host = launch.host();
  const Facts& facts = launch.facts();
  findings = launch.verify_toolchain();
  std::erase_if(findings, [](const Finding& finding) { return finding.code == Code::lock_drift; });
  if (!facts.toolchain()) {
    if (findings.empty()) {
      findings.push_back(
          {Code::toolchain_not_found, Severity::warning,
           sformat("profile {} has nothing to lock: it pins no CUDA, and no framework asks for one",
                   facts.profile.name),
           Fix::by_hand(
               "set cuda in the profile, or install a framework in the project's environment")});
    }
    return std::nullopt;
  }
  for (const Installation* part : facts.toolchain()->parts()) {
    for (const auto& [name, path] : part->libraries) {
      if (const auto file = ElfFile::open(host, path);
          !file->is_sound() && file->condition != ElfFile::Condition::other_class) {
        findings.push_back({Code::damaged_library, Severity::error,
                            sformat("{} cannot be locked: {}", path, file->problem),
                            Fix::by_hand("install its package again")});
        return std::nullopt;
      }
    }
  }
  return LockEntry::of(host, *facts.toolchain());
}

void save(Host& host, const Project& project, const Lock& lock)
{
  const bool was_allowed = is_allowed(host, project);
  const std::string path = path_join(project.directory, k_lock_file);
  const std::string text = lock.text();
  const ProjectFile* old = project.file(k_lock_file);
  if (old && old->content == text) {
    return;
  }
  write_file(host.real_path(path), text);
  // The user has just written it, so there is nothing new to approve.
  if (was_allowed) {
    Project locked = project;
    std::erase_if(locked.files, [&](const ProjectFile& file) { return file.path == path; });
    locked.files.push_back({path, text});
    allow(host, locked);
  }
}

int report(const Options& options, Findings& findings, const std::string& summary)
{
  sort_findings(findings);
  const Palette palette(Stream::out);
  print(options.json
            ? to_json(Value::table()
                          .set("schema", k_schema)
                          .set("ok", !has_error(findings))
                          .set("findings", findings_json(findings)))
            : summary + render_findings(findings, palette) + render_verdict(findings, palette));
  return status_of(findings);
}

} // namespace

int command_lock(Host& host, const Options& options)
{
  const Project project = Project::expect(host);
  const Catalog catalog(host, project);
  const ProjectFile* file = project.file(k_lock_file);
  Lock lock = file ? Lock::parse(file->content, file->path) : Lock();
  const std::string main_name = options.profile.empty() ? catalog.default_name() : options.profile;
  Strings names = options.profile.empty() ? catalog.project_names(false) : Strings();
  if (!main_name.empty()) {
    append_unique(names, main_name);
  }

  Findings all;
  std::string summary;
  for (const std::string& name : names) {
    const Launch launch(host, {.profile = name,
                               .ignores_lock = options.update && !options.check,
                               .may_lack_python = options.check,
                               .project = project,
                               .finds_project = false});
    Findings findings;
    const std::optional<LockEntry> entry = current_entry(launch, findings);
    if (options.check && entry && lock.find(name)) {
      findings = launch.verify_toolchain();
    } else if (options.check && entry) {
      findings.push_back({Code::lock_drift, Severity::error,
                          sformat("{}/{} has no entry for profile {} on {}", project.directory,
                                  k_lock_file, name, platform_name()),
                          Fix::by_running({"cuenv", "lock"}).then(ByHand{"commit the file"})});
    } else if (entry) {
      lock.set(name, *entry);
      summary +=
          sformat("locked {}: CUDA {}{}, {} libraries\n", name, entry->cuda,
                  entry->cudnn.empty() ? "" : ", cuDNN " + entry->cudnn, entry->libraries.size());
    }
    // A project may hold profiles for other machines. Their entries stay as they are.
    for (Finding& finding : findings) {
      if (!entry) {
        finding.severity =
            name == main_name || main_name.empty() ? Severity::error : Severity::warning;
      }
      all.push_back(std::move(finding));
    }
  }
  if (!summary.empty()) {
    if (options.update && options.profile.empty()) {
      lock.keep_only(catalog.names());
    }
    save(host, project, lock);
  }
  return report(options, all, summary);
}

} // namespace cuenv
