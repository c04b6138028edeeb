#include "cli/report.hpp"
#include "profile/known_profiles.hpp"
#include "shell/diff.hpp"
#include "util/error.hpp"
#include "util/format.hpp"

#include <set>

namespace cuenv {
namespace {

struct Listed {
  KnownProfiles::Entry entry;
  Profile profile;
  std::string problem;
};

std::vector<Listed> profiles_in(const KnownProfiles& known, const Environment& environment)
{
  std::vector<Listed> profiles;
  for (const KnownProfiles::Entry& entry : known.entries()) {
    Listed& listed = profiles.emplace_back(Listed{.entry = entry});
    try {
      listed.profile = known.resolve(entry.name, environment);
    } catch (const Error& error) {
      listed.problem = before(error.what(), "\n"); // one bad profile does not hide the others
    }
  }
  return profiles;
}

uint64_t size_of(Host& host, const Installation& installation)
{
  std::set<uint64_t> counted;
  uint64_t total = 0;
  for (const auto& library : installation.libraries) {
    const Stamp& stamp = host.journal().target(library.second);
    total += counted.insert(stamp.inode).second ? stamp.size : 0;
  }
  return total;
}

std::string pin_text(const std::optional<VersionSpec>& spec)
{
  return spec ? spec->text() : "";
}

std::string as_json(Host& host, const std::vector<Listed>& profiles,
                    const std::string& default_name,
                    const std::vector<const Installation*>& installations)
{
  Value listed = Value::array();
  for (const auto& [entry, profile, problem] : profiles) {
    listed.add(Value::table()
                   .set("name", entry.name)
                   .set("file", Value::or_null(entry.file))
                   .set("default", entry.name == default_name)
                   .set("cuda", Value::or_null(pin_text(profile.cuda)))
                   .set("cudnn", Value::or_null(pin_text(profile.cudnn)))
                   .set("problem", Value::or_null(problem)));
  }
  const Value found = Value::array_of(installations, [&](const Installation* installation) {
    return installation_json(*installation).set("size", size_of(host, *installation));
  });
  return to_json(
      Value::table().set("schema", k_schema).set("profiles", listed).set("installations", found));
}

std::string as_text(Host& host, const std::vector<Listed>& profiles,
                    const std::string& default_name,
                    const std::vector<const Installation*>& installations)
{
  const Style style(Stream::out);
  std::vector<Strings> rows{{"", "name", "cuda", "cudnn", "from"}};
  for (const auto& [entry, profile, problem] : profiles) {
    const std::string origin = entry.file.empty() ? "built in" : entry.file;
    rows.push_back(
        {entry.name == default_name ? "*" : "", entry.name,
         pin_text(profile.cuda)
             + (profile.cuda_prefer ? sformat(" ({} if there is one)", profile.cuda_prefer.text())
                                    : ""),
         pin_text(profile.cudnn), problem.empty() ? origin : style.of(Severity::error, problem)});
  }
  std::vector<Strings> found;
  for (const Installation* each : installations) {
    found.push_back({sformat("{} {}", title_of(each->product), each->version.text())
                         + (each->built_for ? " for CUDA " + each->built_for.text() : ""),
                     human_size(size_of(host, *each)), std::string(name_of(each->source)),
                     each->root});
  }
  return sformat(
      "{}\n{}\n{}\n{}", style.bold("Profiles"), style.table(rows), style.bold("Installations"),
      found.empty() ? "  none; `cuenv install` fetches one\n" : style.table(found, "   "));
}

} // namespace

int command_list(Host& host, const Options& options)
{
  const std::optional<Project> project = Project::find(host);
  const KnownProfiles known(host, project, KnownProfiles::Advice::left_out);
  if (options.names) {
    print(join(known.names(), "\n") + "\n");
    return k_exit_ok;
  }
  const Environment environment = undo_changes(host.environment());
  const std::vector<Listed> profiles = profiles_in(known, environment);
  const std::string default_name = known.default_name();

  Strings roots;
  Profile chosen;
  for (const Listed& listed : profiles) {
    append(roots, {listed.profile.cuda_root, listed.profile.cudnn_root});
    chosen = listed.entry.name == default_name ? listed.profile : chosen;
  }
  std::erase(roots, "");
  const std::string python =
      default_python(host, chosen, project ? project->directory : "", environment);
  Discovery discovery(
      host,
      {environment, python.empty() ? Strings() : library_roots_of(host, python, environment)});
  const std::vector<const Installation*> installations = discovery.all(roots);
  print(options.json ? as_json(host, profiles, default_name, installations)
                     : as_text(host, profiles, default_name, installations));
  return k_exit_ok;
}

} // namespace cuenv
