// hook, activate, deactivate and completions: the commands whose output is shell code.

#include "commands/hook.hpp"
#include "cli/layout.hpp"
#include "cli/options.hpp"
#include "cli/output.hpp"
#include "host/directories.hpp"
#include "shell/hook.hpp"
#include "shell/shell.hpp"
#include "util/error.hpp"
#include "util/format.hpp"
#include "util/write.hpp"

#include <unistd.h>

namespace cuenv {
namespace {

void tell(const ShellUpdate& update)
{
  for (const std::string& message : update.messages) {
    print_progress(on_one_line(message));
  }
}

// The shell that has started this process.
std::string parent_shell()
{
  const std::string name(trim(read_file_now(sformat("/proc/{}/comm", getppid())).value_or("")));
  if (is_one_of(name, {"tcsh", "csh", "-tcsh", "-csh"})) {
    return "tcsh";
  }
  return name == "fish" ? name : "bash";
}

// tcsh has no functions, and an alias for cuenv would break pipes. So `activate` leaves its code in
// a file, which the hook takes at the next prompt. The hook's variable names the shell's process.
std::string mailbox_of_tcsh(Host& host, std::optional<pid_t> shell)
{
  const std::string name = host.environment().text("CUENV_TCSH");
  if (!is_word(name, "-") || (shell && before(name, "-") != std::to_string(*shell))) {
    return {};
  }
  return sformat("{}/tcsh-{}", private_directory(host, "cuenv"), name);
}

std::optional<std::string> take_from_mailbox(Host& host)
{
  const std::string path = mailbox_of_tcsh(host, std::nullopt);
  if (path.empty() || !stamp_now(path).exists()) {
    return std::nullopt;
  }
  claim_private_directory(dir_name(path));
  std::optional<std::string> code = read_file_now(path);
  remove_tree(path);
  return code;
}

// The hook's function names the shell. Without it, the output has to be on its way to an eval.
int change_shell(Host& host, const Options& options, std::string_view command,
                 const std::function<ShellUpdate()>& work_out)
{
  const std::string shell = options.shell.empty() ? parent_shell() : options.shell;
  const std::string mailbox =
      options.shell.empty() && shell == "tcsh" ? mailbox_of_tcsh(host, getppid()) : "";
  const bool is_evaluated = !options.shell.empty() || !is_terminal(Stream::out);
  if (!is_evaluated && mailbox.empty()) {
    throw bad_input(
        sformat("`cuenv {}` cannot change this shell, which has no hook", command),
        shell == "fish" ? "add `cuenv hook fish | source` to config.fish"
        : shell == "tcsh"
            ? "add eval \"`cuenv hook tcsh`\" to ~/.tcshrc"
            : "add `eval \"$(cuenv hook bash)\"` to ~/.bashrc, or the same with zsh to ~/.zshrc");
  }
  const ShellUpdate update = work_out();
  const std::string code = script_in(shell, update.changes);
  tell(update);
  if (!mailbox.empty() && update.ok) {
    claim_private_directory(dir_name(mailbox));
    write_file(mailbox, code, {.durable = false, .is_private = true});
  }
  print_code(is_evaluated ? code : "");
  return update.ok ? k_exit_ok : k_exit_finding;
}

} // namespace

int command_hook(Host& host, const Options& options)
{
  if (!options.prompt) {
    print_code(hook_script(options.shell, own_executable()));
  } else if (const auto code = options.shell == "tcsh" ? take_from_mailbox(host) : std::nullopt) {
    print_code(*code);
  } else {
    const ShellUpdate update = update_at_prompt(host);
    tell(update);
    print_code(script_in(options.shell, update.changes));
  }
  return k_exit_ok;
}

int command_activate(Host& host, const Options& options)
{
  return change_shell(host, options, "activate", [&] { return activate(host, options.profile); });
}

int command_deactivate(Host& host, const Options& options)
{
  return change_shell(host, options, "deactivate", [&] { return deactivate(host); });
}

int command_completions(Host& /*host*/, const Options& options)
{
  print_code(completion_script(options.shell));
  return k_exit_ok;
}

} // namespace cuenv
