#include "shell/hook.hpp"

#include "shell/diff.hpp"
#include "shell/shell.hpp"
#include "util/record.hpp"

#include <chrono>

namespace cuenv {
namespace {

constexpr int k_hook_format = 1;

struct Script {
  const char* shell;
  const char* hook;
  const char* completion;
};

constexpr Script k_scripts[] = {
    {
        "bash",
#include "hook.bash.inc"
        ,
#include "cuenv.bash.inc"
    },
    {
        "zsh",
#include "hook.zsh.inc"
        ,
#include "_cuenv.inc"
    },
    {
        "fish",
#include "hook.fish.inc"
        ,
#include "cuenv.fish.inc"
    },
    {
        "tcsh",
#include "hook.tcsh.inc"
        ,
#include "cuenv.tcsh.inc"
    },
};

const Script& scripts_of(std::string_view shell)
{
  const Script* found = find_by(k_scripts, &Script::shell, shell);
  return found ? *found : k_scripts[0];
}

} // namespace

std::string hook_script(std::string_view shell, const std::string& cuenv)
{
  const std::string token =
      std::to_string(std::chrono::system_clock::now().time_since_epoch().count());
  return replace_all(replace_all(scripts_of(shell).hook, "@TOKEN@", token), "@CUENV@",
                     word_in(shell, cuenv));
}

std::string completion_script(std::string_view shell)
{
  return scripts_of(shell).completion;
}

std::optional<HookState> HookState::parse(std::string_view text)
{
  const std::string bytes = from_printable(text);
  RecordReader in(bytes);
  const int64_t format = in.number();
  const int64_t mode = in.number();
  if (format != k_hook_format || mode < 0 || mode > static_cast<int64_t>(Mode::paused)) {
    return std::nullopt;
  }
  HookState state{.mode = static_cast<Mode>(mode)};
  for (std::string* field : {&state.directory, &state.profile, &state.requested, &state.approved,
                             &state.said, &state.fingerprint}) {
    *field = in.text();
  }
  state.watched = in.list();
  state.leftovers = in.list();
  // A shell that has been open since the first release has a state without them.
  state.watched_variables = in.more() ? in.list() : Strings();
  return in.ok() ? std::optional(state) : std::nullopt;
}

std::string HookState::text() const
{
  RecordWriter out;
  out.number(k_hook_format).number(static_cast<int64_t>(mode));
  out.text(directory)
      .text(profile)
      .text(requested)
      .text(approved)
      .text(said)
      .text(fingerprint)
      .list(watched)
      .list(leftovers)
      .list(watched_variables);
  return to_printable(out.bytes());
}

std::string HookState::fingerprint_in(Host& host, const Environment& environment) const
{
  RecordWriter seen;
  for (const std::string& path : watched) {
    seen.text(host.journal().contents(path).bytes());
  }
  for (const char* name : {"VIRTUAL_ENV", "CONDA_PREFIX", "PYENV_VERSION", "PYTHONPATH", "PATH"}) {
    seen.maybe(environment.get(name));
  }
  for (const std::string& name : watched_variables) {
    seen.maybe(environment.get(name));
  }
  return digest(seen.bytes());
}

} // namespace cuenv
