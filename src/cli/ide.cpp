#include "commands/ide.hpp"
#include "cli/report.hpp"
#include "install/installers.hpp"
#include "util/error.hpp"
#include "util/format.hpp"

namespace cuenv {

int command_ide(Host& host, const Options& options)
{
  const Intent intent = resolve(host, request_from(host, options));
  const std::optional<Python>& python = intent.target.python;
  if (!python) {
    throw bad_input("there is no Python here",
                    "activate the project's environment, or set python in the profile");
  }
  const IdeOptions ide{.gpu = options.gpu, .output = options.output};
  if (options.subject == "python") {
    print(write_wrapper(host, intent, ide) + "\n");
    print_message("cuenv: choose that file as the interpreter in PyCharm or VS Code\n");
    return k_exit_ok;
  }
  const Kernel kernel = install_kernel(host, intent, ide);
  print(sformat("installed the kernel \"{}\" in {}\n", kernel.title, kernel.directory));
  if (python->package_directory(host, "ipykernel").empty()) {
    const ChangePackages change{
        .install = {"ipykernel"},
        .tool =
            wheel_tool_for(host, intent.inherited, *python,
                           python->is_made_by_uv ? PackageTool::Kind::uv : PackageTool::Kind::pip)};
    print_message(
        sformat("cuenv: warning: it will not start until you {}\n", Fix::by(change).text()));
  }
  return k_exit_ok;
}

} // namespace cuenv
