// allow and deny

#include "profile/trust.hpp"
#include "cli/options.hpp"
#include "cli/output.hpp"
#include "profile/known_profiles.hpp"
#include "util/format.hpp"

namespace cuenv {

int command_allow(Host& host, const Options& /*options*/)
{
  const Project project = Project::expect(host);
  const KnownProfiles checked(host, project);
  allow(host, project);
  const Strings names =
      mapped(project.files, [](const ProjectFile& file) { return base_name(file.path); });
  print(sformat("allowed {} in {}, until {} changes\n", join(names, ", "), project.directory,
                names.size() == 1 ? "it" : "one of them"));
  return k_exit_ok;
}

int command_deny(Host& host, const Options& /*options*/)
{
  // Trust can be revoked even where the files are unreadable or gone.
  const std::string found = Project::find_directory(host);
  const std::string directory = found.empty() ? host.working_directory() : found;
  print(sformat("{} {}\n", directory,
                deny(host, directory) ? "is no longer allowed" : "was not allowed"));
  return k_exit_ok;
}

} // namespace cuenv
