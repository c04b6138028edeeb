#include "launch/environment.hpp"

#include "launch/search_path.hpp"
#include "launch/target.hpp"

namespace cuenv {
namespace {

constexpr std::string_view k_data_flag = "--xla_gpu_cuda_data_dir=";

// The user's other flags stay as they are.
std::string with_data_directory(std::string flags, const std::string& directory)
{
  for (size_t at = 0; (at = flags.find(k_data_flag)) != std::string::npos;) {
    const size_t value = at + k_data_flag.size();
    const bool is_quoted = flags.find_first_of("'\"", value) == value;
    flags.erase(at,
                std::min(flags.find(' ', is_quoted ? flags.find(flags[value], value + 1) : value),
                         flags.size())
                    + 1 - at);
  }
  const std::string quoted =
      "\"" + replace_all(replace_all(directory, "\\", "\\\\"), "\"", "\\\"") + "\"";
  flags = trim(flags);
  return flags + (flags.empty() ? "" : " ") + std::string(k_data_flag)
         + (directory.find_first_of(" \t\n'\"") == std::string::npos ? directory : quoted);
}

void prepend(Environment& environment, const std::string& name, const std::string& entry)
{
  const std::string rest =
      environment.get(name).value_or(name == "PATH" ? "/usr/local/bin:/usr/bin:/bin" : "");
  // Even where the user has it in front already: theirs may go away, and ours is taken out again.
  environment.set(name, rest.empty() ? entry : entry + ":" + rest);
}

void prepend_python(Host& host, Environment& environment, const Profile& profile)
{
  if (!profile.python.empty()) {
    prepend(environment, "PATH", python_prefix(host, profile) + "/bin");
  }
}

} // namespace

Environment with_profile(Host& host, const Environment& inherited, const Profile& profile)
{
  Environment environment = inherited;
  environment.apply(profile.env);
  prepend_python(host, environment, profile);
  return environment;
}

void add_toolchain(Environment& environment, const Facts& facts, const std::optional<View>& view)
{
  Host& host = *facts.host;
  const Profile& profile = facts.profile;
  // Without a pin of the user's, libraries that the toolchain lacks may still come from the path.
  const bool drops_cuda =
      view && (profile.pins_cuda() || facts.toolchain()->lacks(host, facts.pin.needed).empty());
  Strings entries = library_path_for(host, profile, environment, drops_cuda);
  if (view) {
    entries.insert(entries.begin(), view->libraries);
  }
  if (const std::string path = join(entries, ":"); path != environment.text("LD_LIBRARY_PATH")) {
    environment.set("LD_LIBRARY_PATH", path.empty() ? std::nullopt : std::optional(path));
  }
  environment.set("CUENV_PROFILE", profile.name);
  if (!view) {
    return;
  }
  if (!view->programs.empty()) {
    // The profile's Python stays in front.
    if (const std::string path = environment.text("PATH");
        !profile.python.empty() && has(path, ":")) {
      environment.set("PATH", std::string(after(path, ":")));
    }
    prepend(environment, "PATH", view->programs);
    prepend_python(host, environment, profile);
  }
  for (const char* name : {"CUDA_HOME", "CUDA_PATH", "CUDA_ROOT"}) {
    if (!profile.env.contains(name)) {
      environment.set(name, view->cuda_home);
    }
  }
  const std::string flags = environment.text("XLA_FLAGS");
  if (!profile.env.contains("XLA_FLAGS") || !has(flags, k_data_flag)) {
    environment.set("XLA_FLAGS", with_data_directory(flags, view->cuda_home));
  }
}

} // namespace cuenv
