#include "commands/ide_questions.hpp"

#include "simulate/reach.hpp"

namespace cuenv {
namespace {

// Modules that read packages or source, and run neither.
bool only_reads(std::string_view module)
{
  return is_one_of(before(module, "."), {"autopep8", "black", "compileall", "flake8", "isort",
                                         "mypy", "platform", "py_compile", "pycodestyle", "pylint",
                                         "pylsp", "pyright", "ruff", "site", "sysconfig", "yapf"});
}

// The path of a script below the folder of an IDE's own helpers; empty if it lies in none.
std::string path_among_helpers(const std::string& script)
{
  for (const char* folder : {"/.pycharm_helpers/", "/python/helpers/", "/python-ce/helpers/",
                             "/extensions/ms-", "/jedi/"}) {
    if (has(script, folder)) {
      return std::string(after(script, folder));
    }
  }
  return {};
}

// Those helpers that run the user's code.
bool is_runner(const std::string& helper)
{
  return matches_any(helper,
                     {"*pydev*", "*debugpy*", "*_jb_*", "*run_coverage.py", "*run_profiler.py",
                      "*pytest*", "*unittest*", "*python_server.py", "*testlauncher.py"});
}

bool is_script_of_ide(Host& host, const Intent& intent, const std::string& word)
{
  const std::string script = host.absolute_path(word);
  const std::string helper = path_among_helpers(script);
  return !helper.empty() && !is_runner(helper)
         && !(intent.project && is_within(script, intent.project->directory));
}

bool runs_other_code(const std::string& code)
{
  return matches_any(code,
                     {"*exec(*", "*eval(*", "*runpy*", "*subprocess*", "*os.system*", "*os.exec*"});
}

bool imports_gpu_package(Host& host, const Target& target)
{
  Strings modules = reach_of(host, target, {}, Depth::installed).modules;
  append(modules, target.imports.modules);
  const auto is_imported = [&](const std::string& module) { return contains(modules, module); };
  return std::ranges::any_of(target.frameworks, is_imported, &Framework::name)
         || std::ranges::any_of(target.packages, [&](const GpuPackage& package) {
              return std::ranges::any_of(package.modules, is_imported);
            });
}

} // namespace

bool is_question_of_ide(Host& host, const Intent& intent)
{
  const Target& target = intent.target;
  const Invocation& call = target.invocation;
  if (target.is(Command::Kind::package_manager)) {
    return !intent.build;
  }
  if (!target.is(Command::Kind::python)) {
    return false;
  }
  if (call.only_informs || only_reads(call.module)
      || (!call.module.empty() && call.rest == Strings{"--version"})) {
    return true;
  }
  const bool may_ask = call.script.empty() ? !call.code.empty() && target.imports.own.empty()
                                                 && !runs_other_code(call.code)
                                           : is_script_of_ide(host, intent, call.script);
  return may_ask && !imports_gpu_package(host, target);
}

} // namespace cuenv
