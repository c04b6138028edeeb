#include "install/driver.hpp"

#include "install/mirrors.hpp"
#include "util/addresses.hpp"
#include "util/error.hpp"
#include "util/format.hpp"

namespace cuenv {
namespace {

// `python -m pip` would take a folder named pip in the working directory, or any module that pip
// imports, in place of the installed one.
Strings apart_from_working_directory(Strings words)
{
  if (words.size() > 2 && words[1] == "-m" && words[2] == "pip") {
    words[1] = "-c";
    words[2] = "import sys; sys.path[:] = filter(None, sys.path); import runpy; "
               "runpy.run_module('pip', run_name='__main__', alter_sys=True)";
  }
  return words;
}

Child child_for(Host& host, const Strings& argv, Environment environment)
{
  // Nothing is to go anywhere but where the command says.
  environment.apply({{"PIP_USER", "0"},
                     {"PIP_TARGET", std::nullopt},
                     {"PIP_PREFIX", std::nullopt},
                     {"PIP_ROOT", std::nullopt},
                     {"PIP_REQUIRE_VIRTUALENV", "0"},
                     {"PIP_DISABLE_PIP_VERSION_CHECK", "1"}});
  // cuenv reads the output, or shows it without its secrets, so it has to come in whole lines and
  // with no colours.
  environment.apply({{"NO_COLOR", "1"},
                     {"FORCE_COLOR", std::nullopt},
                     {"CLICOLOR_FORCE", std::nullopt},
                     {"UV_NO_WRAP", "1"}});
  return {.program = locate_installer(host, environment, argv),
          .arguments = apart_from_working_directory(argv),
          .environment = std::move(environment)};
}

// pip's variable takes the place of its files' setting, and uv's goes before its other indexes.
void add_index(Host& host, const ChangePackages& change, Environment& environment)
{
  const bool is_uv = change.tool.is_uv();
  Strings indexes = is_uv ? words(environment.text("UV_INDEX"))
                          : mirrors_of_pip(host, environment, change.tool.prefix).extra_indexes;
  indexes.push_back(change.index);
  environment.set(is_uv ? "UV_INDEX" : "PIP_EXTRA_INDEX_URL", join(indexes, " "));
}

} // namespace

std::string locate_installer(Host& host, const Environment& environment, const Strings& argv)
{
  // What `env` is to start has to be there too.
  const auto started = std::ranges::find_if(
      argv, [](const std::string& word) { return word != "env" && !word.starts_with("CONDA_"); });
  for (const std::string& name : {*started, argv[0]}) {
    if (!host.is_executable(find_program(host, name, environment))) {
      throw failure(
          sformat("the fix needs {}, which is not on PATH", name),
          name == "uv" ? "install uv or pip, neither of which needs root, and run `cuenv fix` again"
                       : sformat("put {} on PATH and run `cuenv fix` again", name));
    }
  }
  return find_program(host, argv[0], environment);
}

Exit run_installer(Host& host, const Strings& argv, const Environment& environment)
{
  Child child = child_for(host, argv, environment);
  child.output = Child::Output::to_stderr;
  return run_child(child);
}

Exit ask_installer(Host& host, const Strings& argv, const Environment& environment,
                   int patience_seconds)
{
  constexpr size_t k_longest_answer = 8 << 20;
  Child child = child_for(host, argv, environment);
  child.environment.set("PIP_QUIET", "0");
  child.patience_seconds = patience_seconds;
  child.output_kept = k_longest_answer;
  return run_child(child);
}

Environment environment_for(Host& host, const ChangePackages& change, Environment environment)
{
  if (change.manager.kind == Manager::Kind::uv) {
    environment.set("UV_PROJECT_ENVIRONMENT", change.tool.prefix);
    // If the project asks for another Python, uv would delete the environment and make a new one.
    environment.set("UV_PYTHON", change.tool.python);
  } else if (change.manager.kind == Manager::Kind::poetry) {
    environment.set("VIRTUAL_ENV", change.tool.prefix);
  }
  // A manager would write the address of a mirror into the project's lock.
  if (change.manager.kind != Manager::Kind::uv) {
    pass_on(change.tool.mirrors, environment);
    if (may_hold_secret(change.index)) {
      add_index(host, change, environment);
    }
  }
  return environment;
}

} // namespace cuenv
