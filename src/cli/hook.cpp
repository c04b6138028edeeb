// hook, activate, deactivate and completions: the commands whose output is shell code.

#include "shell/hook.hpp"
#include "cli/options.hpp"
#include "cli/output.hpp"
#include "host/directories.hpp"
#include "host/host.hpp"
#include "launch/activation.hpp"
#include "shell/shell.hpp"
#include "util/error.hpp"
#include "util/format.hpp"

#include <unistd.h>

#include <algorithm>

namespace cuenv {
namespace {

int emit(const ShellUpdate& update, const std::string& shell)
{
  for (std::string message : update.messages) {
    // A directory's name is shown before anyone has approved it.
    std::ranges::replace_if(message, [](unsigned char c) { return c < ' ' || c == 0x7f; }, '?');
    print_message(sformat("cuenv: {}\n", message));
  }
  print(dialect(shell).script(update.changes));
  return update.ok ? k_exit_ok : k_exit_finding;
}

// The hook's function names the shell. Without it, the output has to be on its way to an eval.
std::string evaluating_shell(const Options& options, std::string_view command)
{
  if (!options.shell.empty()) {
    return options.shell;
  }
  const bool is_fish =
      trim(read_file_now(sformat("/proc/{}/comm", getppid())).value_or("")) == "fish";
  if (is_terminal(Stream::out)) {
    throw bad_input(
        sformat("`cuenv {}` cannot change this shell, which has no hook", command),
        is_fish
            ? "add `cuenv hook fish | source` to config.fish"
            : "add `eval \"$(cuenv hook bash)\"` to ~/.bashrc, or the same with zsh to ~/.zshrc");
  }
  return is_fish ? "fish" : "bash";
}

} // namespace

int command_hook(Host& host, const Options& options)
{
  if (options.prompt) {
    return emit(update_at_prompt(host), options.shell);
  }
  print(hook_script(options.shell, own_executable()));
  return k_exit_ok;
}

int command_activate(Host& host, const Options& options)
{
  const std::string shell = evaluating_shell(options, "activate");
  return emit(activate(host, options.profile), shell);
}

int command_deactivate(Host& host, const Options& options)
{
  const std::string shell = evaluating_shell(options, "deactivate");
  return emit(deactivate(host), shell);
}

int command_completions(Host& /*host*/, const Options& options)
{
  print(completion_script(options.shell));
  return k_exit_ok;
}

} // namespace cuenv
