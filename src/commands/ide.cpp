#include "commands/ide.hpp"

#include "host/directories.hpp"
#include "util/error.hpp"
#include "util/format.hpp"
#include "util/unicode.hpp"
#include "util/write.hpp"

namespace cuenv {
namespace {

constexpr std::string_view k_wrapper_head = "#!/bin/sh\n# Written by `cuenv ide python`.\n";

// An IDE starts programs from anywhere and with no shell, so everything is spelt out.
Strings launcher(const Intent& intent, const IdeOptions& options)
{
  Strings words{own_executable(), "run", intent.profile.name};
  if (intent.project) {
    append(words, {"--project", intent.project->directory});
  }
  if (!options.gpu.empty()) {
    append(words, {"--gpu", options.gpu});
  }
  append(words, {"--", intent.target.python->executable});
  return words;
}

// The same for one project, profile and Python, and for no other.
std::string unique_name(const Intent& intent)
{
  const std::string& profile = intent.profile.name;
  const std::string place =
      intent.project ? intent.project->directory : intent.target.python->prefix;
  return sformat("cuenv-{}{}", is_word(profile, "._-") ? lowercase(profile) + "-" : "",
                 digest(place + "\n" + profile).substr(0, 8));
}

std::string expect_home(std::string directory)
{
  if (directory.empty()) {
    throw failure("there is no home directory to write to", "set HOME or XDG_DATA_HOME");
  }
  return directory;
}

} // namespace

std::string kernels_directory(Host& host)
{
  if (const std::string named = host.environment().text("JUPYTER_DATA_DIR"); !named.empty()) {
    return named + "/kernels";
  }
  return data_home(host).empty() ? "" : data_home(host) + "/jupyter/kernels";
}

Kernel install_kernel(Host& host, const Intent& intent, const IdeOptions& options)
{
  const std::string directory =
      options.output.empty() ? path_join(expect_home(kernels_directory(host)), unique_name(intent))
                             : options.output;
  const std::string title = sformat("{} (cuenv {})",
                                    intent.project ? base_name(intent.project->directory)
                                                   : "Python " + intent.target.python->version,
                                    intent.profile.name);
  if (const auto old = host.read_file(directory + "/kernel.json"); old && !has(*old, "(cuenv ")) {
    throw bad_input(directory + " holds a kernel that cuenv did not write",
                    "choose another place with --output");
  }
  Strings words = launcher(intent, options);
  append(words, {"-m", "ipykernel_launcher", "-f", "{connection_file}"});
  write_file(directory + "/kernel.json",
             to_json(Value::table()
                         .set("argv", words)
                         .set("display_name", as_valid_utf8(title))
                         .set("language", "python")
                         .set("metadata", Value::table().set("debugger", true))));
  return {title, directory};
}

std::string write_wrapper(Host& host, const Intent& intent, const IdeOptions& options)
{
  const std::string home = intent.project ? intent.project->directory + "/.cuenv" : "";
  std::string path = host.absolute_path(options.output);
  if (options.output.empty()) {
    path = home.empty() ? sformat("{}/cuenv/ide/{}/bin/python", expect_home(data_home(host)),
                                  unique_name(intent))
                        : sformat("{}/{}/bin/python", home, intent.profile.name);
  }
  if (host.journal().entry(path).exists()
      && host.read_file(path, k_wrapper_head.size()) != k_wrapper_head) {
    throw bad_input(path + " exists, and cuenv did not write it",
                    "choose another place with --output");
  }
  Strings words = launcher(intent, options);
  words.insert(words.end() - 2, "--ide");
  write_file(path, sformat("{}exec {} \"$@\"\n", k_wrapper_head, shell_words(words)),
             {.executable = true});
  if (is_within(path, home) && !host.exists(home + "/.gitignore")) {
    write_file(home + "/.gitignore", "*\n");
  }
  return path;
}

} // namespace cuenv
