#include "job/target.hpp"

#include "catalog/libraries.hpp"
#include "host/process.hpp"
#include "job/build.hpp"
#include "job/package_managers.hpp"
#include "job/wrappers.hpp"
#include "util/error.hpp"
#include "util/format.hpp"

namespace cuenv {
namespace {

// The real interpreter behind `python` on PATH, which may be a shim.
std::string python_on_path(Host& host, const Environment& environment)
{
  for (const char* name : {"python", "python3"}) {
    try {
      if (host.is_executable(find_program(host, name, environment))) {
        if (const Command command =
                Command::resolve(host, {name}, environment, host.working_directory());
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

void add_python(Host& host, Target& target, const std::string& executable,
                const Invocation& invocation)
{
  if (executable.empty()) {
    return;
  }
  const std::string& directory =
      target.command ? target.command->directory : host.working_directory();
  const Python& python = target.python.emplace(
      Python::at(host, executable, invocation, target.environment, directory));
  target.invocation = invocation;
  target.imports =
      imports_of(host, invocation, python, target.environment, directory, Depth::project);
  if (!invocation.script.empty() && target.command
      && !host.exists(path_join(directory, invocation.script))) {
    target.command->unverified.push_back("there is no script " + invocation.script
                                         + " to read the imports of");
  }
  const PackageContext context{host, python, target.imports, target.environment};
  target.frameworks = find_frameworks(context);
  target.distributions = native_distributions(host, python);
  target.packages = find_gpu_packages(context, target.distributions, target.frameworks);
  target.plain_modules = find_plain_modules(context, target.distributions, target.packages);
}

// For a shell that cannot be followed to, as in `sudo sh -c` or `conda run -n new sh -c`.
PackageWork package_work_of_hidden_shell(Host& host, Command command)
{
  const Strings inner = behind_prefixes(command.words);
  if (inner.empty() || !is_shell(base_name(inner[0]))) {
    return PackageWork::none;
  }
  command.arguments.assign(inner.begin() + 1, inner.end());
  return JobScript::read(host, command).package_work;
}

// A batch script that does no more than start a program stands for that program.
Command with_job_of(const JobScript& script, Command shell)
{
  const std::optional<JobScript::Job>& job = script.last_program;
  shell.handoff = script.handoff;
  if (script.is_cut_short) {
    shell.unverified.emplace_back("only the first MiB of a shell script was read");
  }
  if (!job || job->certainty != JobScript::Certainty::runs_as_it_is || !script.pythons.empty()
      || !script.lost_at.empty() || script.activates || !script.handoff.is_to_nodes) {
    return shell;
  }
  shell.kind = Command::Kind::native;
  shell.executable = job->command.executable;
  shell.arguments = job->command.arguments;
  shell.reads_every_word = true;
  shell.unverified.push_back(
      sformat("of all that the script starts, only {} was checked", shell.executable));
  return shell;
}

// The interpreter that a shell or a launcher is likely to start; empty if it would be another than
// any that is known.
std::string python_behind(Host& host, Target& target)
{
  Command& command = *target.command;
  if (command.hides_python) {
    return {};
  }
  const JobScript script = target.script.value_or(JobScript{.environment = target.environment});
  if (!script.lost_at.empty()) {
    command.unverified.push_back(
        sformat("which Python `{}` leads to cannot be told, so none was checked", script.lost_at));
    return {};
  }
  target.is_python_guessed = true;
  if (script.pythons.empty() || script.activates_last) {
    target.is_python_of_script = script.activates;
    return python_on_path(host, script.environment);
  }
  // The steps before the last usually only prepare it.
  const std::string& last = script.pythons.back().command.executable;
  for (const JobScript::Job& python : script.pythons) {
    if (dir_name(python.command.executable) != dir_name(last)) {
      append_unique(command.unverified, sformat("the script also starts {}, which was not checked",
                                                python.command.executable));
    }
  }
  target.is_python_of_script =
      script.activates || dir_name(last) != dir_name(python_on_path(host, target.environment));
  return last;
}

} // namespace

std::string python_prefix(Host& host, const Profile& profile)
{
  const std::string& named = profile.python;
  if (host.is_file(named)) {
    return dir_name(dir_name(named));
  }
  return base_name(named) == "bin" && !host.is_directory(named + "/bin") ? dir_name(named) : named;
}

std::string default_python(Host& host, const Profile& profile, const std::string& project_directory,
                           const Environment& environment)
{
  if (!profile.python.empty()) {
    return host.is_file(profile.python) ? profile.python
                                        : interpreter_in(host, python_prefix(host, profile));
  }
  const std::string local = interpreter_in(
      host, (project_directory.empty() ? host.working_directory() : project_directory) + "/.venv");
  // Many shells activate conda's base by themselves, which is no choice against the project's own.
  const bool is_base = environment.text("CONDA_DEFAULT_ENV") == "base" && !local.empty();
  std::string venv = interpreter_in(host, environment.text("VIRTUAL_ENV"));
  std::string conda = is_base ? "" : interpreter_in(host, environment.text("CONDA_PREFIX"));
  if (!venv.empty() && !conda.empty()
      && dir_name(find_program(host, "python", environment)) == dir_name(conda)) {
    return conda; // it was activated last
  }
  for (const std::string& candidate : {venv, conda, local}) {
    if (!candidate.empty()) {
      return candidate;
    }
  }
  return python_on_path(host, environment);
}

Target python_environment(Host& host, const std::string& executable, const Environment& environment)
{
  Target target{.environment = environment.as_base(), .is_python_guessed = true};
  add_python(host, target, executable, {.skips_first_entry = true});
  return target;
}

Target find_target(Host& host, const Strings& words, const Environment& environment,
                   Command::Libraries libraries)
{
  return target_of(
      host,
      Command::resolve(host, words, environment.as_base(), host.working_directory(), libraries),
      words.size());
}

Target target_of(Host& host, Command followed, size_t word_count)
{
  Target target;
  if (followed.kind == Command::Kind::opaque && is_shell(base_name(followed.executable))) {
    target.script = JobScript::read(host, followed);
    followed.package_work = target.script->package_work;
  }
  if (const std::string name = base_name(followed.program);
      followed.package_work == PackageWork::none
      && ((may_manage_packages(name) && !is_shell(name))
          || base_name(followed.executable) == "sudo")) {
    followed.package_work = package_work_of_hidden_shell(host, followed);
  }
  if (followed.package_work != PackageWork::none) {
    followed.kind = Command::Kind::package_manager;
    target.script.reset();
  } else if (target.script) {
    followed = with_job_of(*target.script, std::move(followed));
  }
  const Command& command = target.command.emplace(std::move(followed));
  target.environment = command.environment;
  // The toolkit's own programs are reached through wrapper scripts, but start no Python.
  if (const std::string name = base_name(command.program);
      contains(tool_names(), name) && !launcher_named(name)) {
    target.command->kind = Command::Kind::native;
  }
  if (command.kind == Command::Kind::python) {
    const Invocation invocation = Invocation::parse(command.arguments);
    add_python(host, target, command.executable, invocation);
    const bool may_build =
        is_build_tool(base_name(invocation.script)) || is_build_tool(invocation.module);
    target.unread_words =
        may_build || may_run_its_arguments(invocation) ? 0 : invocation.rest.size();
  } else if (command.kind == Command::Kind::opaque) {
    add_python(host, target, python_behind(host, target), {.skips_first_entry = true});
  } else if (command.kind == Command::Kind::native && command.program == command.executable) {
    const std::string name = base_name(command.program);
    target.unread_words =
        arguments_matter(name) || is_build_tool(name) || holds_python_call(command.arguments)
            ? 0
            : command.arguments.size();
  }
  target.unread_words =
      command.reads_every_word ? 0 : std::min(target.unread_words, word_count - 1);
  return target;
}

} // namespace cuenv
