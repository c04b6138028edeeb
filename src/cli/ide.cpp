#include "cli/report.hpp"
#include "host/directories.hpp"
#include "util/error.hpp"
#include "util/format.hpp"
#include "util/write.hpp"
#include "verify/fixes.hpp"

namespace cuenv {
namespace {

constexpr std::string_view k_wrapper_head = "#!/bin/sh\n# Written by `cuenv ide python`.\n";

// An IDE starts programs from anywhere and with no shell, so everything is spelt out.
Strings launcher(const Launch& launch, const Python& python, const Options& options)
{
  Strings words{own_executable(), "run", launch.facts().profile.name};
  if (launch.project()) {
    append(words, {"--project", launch.project()->directory});
  }
  if (!options.gpu.empty()) {
    append(words, {"--gpu", options.gpu});
  }
  append(words, {"--", python.executable});
  return words;
}

// The same for one project, profile and Python, and for no other.
std::string unique_name(const Launch& launch, const Python& python)
{
  const std::string& profile = launch.facts().profile.name;
  const std::string place = launch.project() ? launch.project()->directory : python.prefix;
  return sformat("cuenv-{}{}", is_word(profile, "._-") ? lowercase(profile) + "-" : "",
                 digest(place + "\n" + profile).substr(0, 8));
}

std::string data_directory(Host& host)
{
  std::string data = data_home(host);
  if (data.empty()) {
    throw failure("there is no home directory to write to", "set HOME or XDG_DATA_HOME");
  }
  return data;
}

void install_kernel(const Launch& launch, const Python& python, const Options& options)
{
  Host& host = launch.host();
  const std::string jupyter = host.environment().text("JUPYTER_DATA_DIR");
  const std::string directory =
      options.output.empty()
          ? sformat("{}/kernels/{}", jupyter.empty() ? data_directory(host) + "/jupyter" : jupyter,
                    unique_name(launch, python))
          : options.output;
  const std::string title = sformat("{} (cuenv {})",
                                    launch.project() ? base_name(launch.project()->directory)
                                                     : "Python " + python.version,
                                    launch.facts().profile.name);
  if (const auto old = host.read_file(directory + "/kernel.json"); old && !has(*old, "(cuenv ")) {
    throw bad_input(directory + " holds a kernel that cuenv did not write",
                    "choose another place with --output");
  }
  Strings words = launcher(launch, python, options);
  append(words, {"-m", "ipykernel_launcher", "-f", "{connection_file}"});
  write_file(directory + "/kernel.json",
             to_json(Value::table()
                         .set("argv", words)
                         .set("display_name", title)
                         .set("language", "python")
                         .set("metadata", Value::table().set("debugger", true))));
  print(sformat("installed the kernel \"{}\" in {}\n", title, directory));
  if (python.package_directory(host, "ipykernel").empty()) {
    print_message(sformat("cuenv: warning: it will not start until you run `{}`\n",
                          shell_words(pip_install(launch.facts(), {"ipykernel"}))));
  }
}

void write_wrapper(const Launch& launch, const Python& python, const Options& options)
{
  Host& host = launch.host();
  const std::string home = launch.project() ? launch.project()->directory + "/.cuenv" : "";
  std::string path = host.absolute_path(options.output);
  if (options.output.empty()) {
    path = home.empty() ? sformat("{}/cuenv/ide/{}/bin/python", data_directory(host),
                                  unique_name(launch, python))
                        : sformat("{}/{}/bin/python", home, launch.facts().profile.name);
  }
  if (host.journal().entry(path).exists()
      && host.read_file(path, k_wrapper_head.size()) != k_wrapper_head) {
    throw bad_input(path + " exists, and cuenv did not write it",
                    "choose another place with --output");
  }
  write_file(
      path,
      sformat("{}exec {} \"$@\"\n", k_wrapper_head, shell_words(launcher(launch, python, options))),
      {.executable = true});
  if (is_within(path, home) && !host.exists(home + "/.gitignore")) {
    write_file(home + "/.gitignore", "*\n");
  }
  print(path + "\n");
  print_message("cuenv: choose that file as the interpreter in PyCharm or VS Code\n");
}

} // namespace

int command_ide(Host& host, const Options& options)
{
  const Launch launch(host, request_from(host, options));
  const std::optional<Python>& python = launch.facts().target.python;
  if (!python) {
    throw bad_input("there is no Python here",
                    "activate the project's environment, or set python in the profile");
  }
  (options.subject == "jupyter" ? install_kernel : write_wrapper)(launch, *python, options);
  return k_exit_ok;
}

} // namespace cuenv
