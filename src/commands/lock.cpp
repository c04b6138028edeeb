#include "commands/lock.hpp"

#include "commands/check.hpp"
#include "observe/companions.hpp"
#include "profile/known_profiles.hpp"
#include "profile/trust.hpp"
#include "toolchain/lock_recovery.hpp"
#include "util/error.hpp"
#include "util/format.hpp"
#include "util/write.hpp"

namespace cuenv {
namespace {

void refuse_unreadable(const std::string& path, const std::string& text)
{
  if (text.size() > k_most_lock_mebibytes << 20) {
    throw bad_input(sformat("{} would be larger than {} MiB", path, k_most_lock_mebibytes),
                    "lock only the profiles that are in use, with `cuenv lock PROFILE`");
  }
  try {
    Lock::parse(text, path);
  } catch (const Error& error) {
    throw bad_input(sformat("the new lock could not be read back: {}", error.what()),
                    "give the profile a name in UTF-8; if it has one, please report this");
  }
}

// Tells of what a conflict or damage may have cost, and keeps a damaged lock's text.
void report_recovery(const ProjectFile& old, const RecoveredLock& recovered, LockResult& result)
{
  for (const auto& [profile, platform] : recovered.disputed) {
    const bool is_renewed =
        platform == platform_name()
        && find_by(result.locked, &std::pair<std::string, LockEntry>::first, profile);
    if (!is_renewed && recovered.lock.has_profile(profile)) {
      result.findings.push_back(
          {{Code::lock_drift, Severity::warning,
            sformat(
                "the two sides of the conflict in {} differ on profile {} for {}, and the first "
                "was kept",
                old.path, profile, platform)},
           Fix::by_hand(Manual::machine, sformat("run `cuenv lock {} --update` on a {} machine",
                                                 shell_word(profile), platform))});
    }
  }
  if (recovered.is_damaged && !trim(old.content).empty()) {
    const std::string copy = unused_path(old.path + ".damaged");
    write_file(copy, old.content, {.is_private = true});
    result.findings.push_back(
        {{Code::lock_drift, Severity::warning,
          sformat("{} was damaged, so entries for other profiles and platforms may be lost; its "
                  "text is now in {}",
                  old.path, copy)},
         Fix::by_hand(Manual::project, "lock those again, and remove that file")});
  }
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
  refuse_unreadable(path, text);
  write_file(host.real_path(path), text);
  // The user has just written it, so there is nothing new to approve.
  if (was_allowed) {
    Project locked = project;
    std::erase_if(locked.files, [&](const ProjectFile& file) { return file.path == path; });
    locked.files.push_back({path, text});
    allow(host, locked);
  }
}

// Why there is no whole toolchain to lock; nothing if there is one.
std::optional<Finding> obstacle_to_locking(Host& host, const Choice& choice)
{
  const std::optional<Toolchain>& toolchain = choice.selection.toolchain;
  if (!toolchain) {
    if (const Finding* missing =
            find_by(choice.findings, &Finding::code, Code::toolchain_not_found)) {
      return *missing;
    }
    return Finding{
        {Code::toolchain_not_found, Severity::error,
         sformat("profile {} has nothing to lock: it pins no CUDA, and no framework asks for one",
                 choice.intent.profile.name)},
        Fix::by_hand(
            Manual::project,
            "set cuda in the profile, or install a framework in the project's environment")};
  }
  if (!toolchain->lacks_for_building.empty()) {
    if (const Finding* missing = find_by(choice.findings, &Finding::code, Code::missing_compiler)) {
      return *missing;
    }
    return Finding{{Code::missing_compiler, Severity::error,
                    sformat("{} cannot be locked: it lacks {}", toolchain->cuda.describe(),
                            summarize(toolchain->lacks_for_building, 5))},
                   Fix::by_running({"cuenv", "install", choice.intent.profile.name})};
  }
  if (const std::optional<DamagedFile> damaged = toolchain->find_damage(host)) {
    return Finding{{Code::damaged_library, Severity::error,
                    sformat("{} cannot be locked: {}", damaged->path, damaged->problem)},
                   Fix::by_hand(Manual::system, "install its package again")};
  }
  return std::nullopt;
}

// A lock of libraries that do not load would hand their fault on to every colleague.
std::optional<Finding> warning_of_broken_libraries(const Verdict& verdict)
{
  const Finding* broken = find_where(verdict.findings, [](const Finding& finding) {
    return finding.severity == Severity::error
           && (finding.code == Code::missing_library || finding.code == Code::missing_symbol
               || finding.code == Code::mixed_libraries);
  });
  const Toolchain* toolchain = verdict.evidence.toolchain();
  if (!broken || !toolchain || toolchain->cuda.source != Source::environment) {
    return std::nullopt;
  }
  const std::string& profile = verdict.evidence.profile.name;
  return Finding{{broken->code, Severity::warning,
                  sformat("the libraries that were locked do not work\n{}", broken->message)},
                 Fix::by_running({"cuenv", "fix", profile}).then(UpdateLock{profile})};
}

Finding missing_entry(const Project& project, const std::string& profile, const char* what)
{
  return {{Code::lock_drift, Severity::error,
           sformat("{}/{} has no {} for profile {} on {}", project.directory, k_lock_file, what,
                   profile, platform_name())},
          Fix::by_running({"cuenv", "lock"}).then(ByHand{Manual::project, "commit the file"})};
}

} // namespace

LockResult lock_project(Host& host, const LockRequest& request)
{
  const Project project = request.directory.empty() ? Project::expect(host)
                                                    : Project::at(host, request.directory).value();
  const KnownProfiles profiles(host, project);
  const ProjectFile* file = project.file(k_lock_file);
  RecoveredLock start;
  if (file && request.selects_afresh && !request.only_checks) {
    start = RecoveredLock::from(file->content, file->path);
  } else if (file) {
    start.lock = Lock::parse(file->content, file->path);
  }
  Lock& lock = start.lock;
  const std::string main_name = request.profile.empty() ? profiles.default_name() : request.profile;
  Strings names = request.profile.empty() ? profiles.shared_names() : Strings();
  if (!main_name.empty()) {
    append_unique(names, main_name);
  }

  LockResult result;
  for (const std::string& name : names) {
    const LaunchRequest launch{.profile = name,
                               .project = project,
                               .ignores_lock = request.selects_afresh && !request.only_checks,
                               .may_lack_python = request.only_checks};
    Choice choice = choose_toolchain(host, launch);
    if (std::optional<Finding> obstacle = obstacle_to_locking(host, choice)) {
      // A project may hold profiles for other machines. Their entries stay as they are.
      obstacle->severity =
          name == main_name || main_name.empty() ? Severity::error : Severity::warning;
      result.findings.push_back(std::move(*obstacle));
      continue;
    }
    const LockEntry* old = lock.find(name);
    const bool lacks_entry = !old || (choice.intent.profile.compiler && !old->compiler);
    if (!request.only_checks || lacks_entry) {
      std::erase_if(choice.findings,
                    [](const Finding& finding) { return finding.code == Code::lock_drift; });
    } else if (!old->companions.empty()) {
      // Only the simulated processes show which companions load.
      choice.findings = findings_in(host, diagnose(host, launch), Scope::toolchain);
    }
    append(result.findings, std::move(choice.findings));
    if (!request.only_checks) {
      LockEntry entry = LockEntry::of(host, *choice.selection.toolchain);
      const Verdict verdict = check(host, launch);
      entry.companions = companions_to_lock(host, verdict.evidence);
      if (std::optional<Finding> warning = warning_of_broken_libraries(verdict)) {
        result.findings.push_back(std::move(*warning));
      }
      if (choice.intent.profile.compiler) {
        entry.compiler = LockedCompiler::of(host, *choice.selection.toolchain);
      }
      result.locked.emplace_back(name, entry);
      lock.set(name, std::move(entry));
    } else if (lacks_entry) {
      result.findings.push_back(missing_entry(project, name, old ? "compiler" : "entry"));
    }
  }
  // `install` needs a lock that can be read, so one is mended even where nothing could be locked.
  if (!result.locked.empty() || start.had_conflict || start.is_damaged) {
    if (request.selects_afresh && request.profile.empty()) {
      lock.keep_only(profiles.names());
    }
    if (file) {
      report_recovery(*file, start, result);
    }
    save(host, project, lock);
  }
  sort_findings(result.findings);
  return result;
}

} // namespace cuenv
