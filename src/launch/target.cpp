#include "launch/target.hpp"

#include "command/wrappers.hpp"
#include "toolchain/libraries.hpp"
#include "util/error.hpp"
#include "util/process.hpp"

namespace cuenv {
namespace {

// The real interpreter behind `python` on PATH, which may be a shim.
std::string python_on_path(const Environment& environment)
{
  for (const char* name : {"python", "python3"}) {
    try {
      if (is_executable(find_program(name, environment))) {
        if (const Command command = Command::resolve({name}, environment, working_directory());
            command.kind == Command::Kind::python) {
          return command.executable;
        }
      }
    } catch (const Error&) {
      continue; // a broken shim
    }
  }
  return {};
}

void add_python(Target& target, const std::string& executable, const Invocation& invocation)
{
  if (executable.empty()) {
    return;
  }
  const std::string& directory = target.command ? target.command->directory : working_directory();
  const Python& python =
      target.python.emplace(Python::at(executable, invocation, target.environment, directory));
  target.invocation = invocation;
  target.imports = imports_of(invocation, python, target.environment, directory, Depth::project);
  if (!invocation.script.empty() && target.command
      && !exists(path_join(directory, invocation.script))) {
    target.command->unverified.push_back("there is no script " + invocation.script
                                         + " to read the imports of");
  }
  target.frameworks = find_frameworks({python, target.imports, target.environment});
}

} // namespace

std::string python_prefix(const Profile& profile)
{
  const std::string& named = profile.python;
  if (is_file(named)) {
    return dir_name(dir_name(named));
  }
  return base_name(named) == "bin" && !is_directory(named + "/bin") ? dir_name(named) : named;
}

std::string default_python(const Profile& profile, const std::string& project_directory,
                           const Environment& environment)
{
  if (!profile.python.empty()) {
    return is_file(profile.python) ? profile.python : interpreter_in(python_prefix(profile));
  }
  const std::string local = interpreter_in(
      (project_directory.empty() ? working_directory() : project_directory) + "/.venv");
  // Many shells activate conda's base by themselves, which is no choice against the project's own.
  const bool is_base = environment.text("CONDA_DEFAULT_ENV") == "base" && !local.empty();
  std::string venv = interpreter_in(environment.text("VIRTUAL_ENV"));
  std::string conda = is_base ? "" : interpreter_in(environment.text("CONDA_PREFIX"));
  if (!venv.empty() && !conda.empty()
      && dir_name(find_program("python", environment)) == dir_name(conda)) {
    return conda; // it was activated last
  }
  for (const std::string& candidate : {venv, conda, local}) {
    if (!candidate.empty()) {
      return candidate;
    }
  }
  return python_on_path(environment);
}

Target find_target(const TargetRequest& request, const Environment& environment)
{
  const Invocation bare{.skips_first_entry = true};
  Target target{.environment = environment};
  if (request.command.empty()) {
    target.is_python_guessed = true;
    add_python(target, request.default_python, bare);
    return target;
  }
  const Command& command = target.command.emplace(
      Command::resolve(request.command, environment, working_directory(), request.libraries));
  target.environment = command.environment;
  // The toolkit's own programs are reached through wrapper scripts, but start no Python.
  if (contains(tool_names(), base_name(command.program))) {
    target.command->kind = Command::Kind::native;
  }
  if (command.kind == Command::Kind::python) {
    const Invocation invocation = Invocation::parse(command.arguments);
    add_python(target, command.executable, invocation);
    target.unread_words = may_run_its_arguments(invocation) ? 0 : invocation.rest.size();
  } else if (command.kind == Command::Kind::opaque) {
    target.is_python_guessed = true;
    add_python(target, python_on_path(target.environment), bare);
  } else if (command.kind == Command::Kind::native && command.program == command.executable) {
    target.unread_words =
        arguments_matter(base_name(command.program)) || holds_python_call(command.arguments)
            ? 0
            : command.arguments.size();
  }
  target.unread_words = std::min(target.unread_words, request.command.size() - 1);
  return target;
}

} // namespace cuenv
