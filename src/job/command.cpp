#include "job/command.hpp"

#include "catalog/libraries.hpp"
#include "elf/elf_file.hpp"
#include "host/process.hpp"
#include "job/launchers.hpp"
#include "job/package_managers.hpp"
#include "job/wrappers.hpp"
#include "util/error.hpp"
#include "util/format.hpp"

namespace cuenv {
namespace {

constexpr int k_most_steps = 16;
constexpr size_t k_script_head = 4096;

// The program and the one argument that a script hands itself to.
Strings interpreter_of(Host& host, const std::string& path, std::string_view script)
{
  if (!script.starts_with("#!")) {
    return {"/bin/sh"};
  }
  const std::string_view line = trim(before(script, "\n").substr(2), " \t");
  const std::string_view program = line.substr(0, line.find_first_of(" \t"));
  // pip and uv write this where a #! line cannot hold the interpreter's path.
  if (std::string_view rest = after(script, "\n");
      program == "/bin/sh" && rest.starts_with("'''exec' ")) {
    const std::string_view written = before(after(take_line(rest), " "), " \"$0\" \"$@\"");
    if (has(written, "$(dirname")) {
      return {path_join(dir_name(host.real_path(path)),
                        trim(written.substr(written.rfind('/') + 1), "'\""))};
    }
    return {std::string(trim(written, "'\""))};
  }
  Strings interpreter{std::string(program)};
  if (const std::string_view argument = trim(line.substr(program.size()), " \t");
      !argument.empty()) {
    interpreter.emplace_back(argument);
  }
  return interpreter;
}

[[noreturn]] void throw_bad_interpreter(Host& host, const std::string& script,
                                        const std::string& interpreter)
{
  const bool is_crlf = interpreter.ends_with('\r');
  throw Error(
      host.exists(interpreter) ? Error::Kind::not_executable : Error::Kind::not_found,
      sformat("{} names the interpreter {}, which cannot be run", script, trim(interpreter)),
      is_crlf ? "the script has Windows line endings: convert it with dos2unix"
              : "correct its #! line; if a virtual environment was moved, create it again");
}

void give_up(Command& command, std::string why)
{
  command.kind = Command::Kind::opaque;
  command.executable.clear();
  command.unverified.push_back(std::move(why));
}

// Returns the next file in the chain, or nothing where the chain ends.
std::optional<std::string> step_through_script(Host& host, const std::string& path,
                                               Command& command)
{
  const std::string script = host.read_file(path, k_script_head).value_or("");
  if (auto program = follow_pyenv_shim(host, path, script, command)) {
    if (program->empty()) {
      give_up(command, sformat("pyenv has no {} for the selected version", base_name(path)));
      return std::nullopt;
    }
    return program;
  }
  if (script.find('\0') != std::string::npos && !script.starts_with("#!")) {
    throw Error(Error::Kind::not_executable, path + " is neither a program nor a script",
                "check that it was built for Linux and copied whole");
  }
  Strings interpreter = interpreter_of(host, path, script);
  std::string program = interpreter[0];
  if (!host.is_executable(program)) {
    throw_bad_interpreter(host, path, program);
  }
  interpreter.push_back(path);
  command.arguments.insert(command.arguments.begin(), interpreter.begin() + 1, interpreter.end());
  command.kind = Command::Kind::opaque; // unless the chain ends in Python
  return program;
}

// The file that a launcher starts for the first word of its command; empty if that is not known.
std::string find_started(Host& host, const Launcher* launcher, const std::string& word,
                         const Command& command)
{
  // A tool of the toolkit's will come from the toolchain, which is not on PATH yet.
  if (contains(tool_names(), word)) {
    return launcher_named(word) ? word : "";
  }
  std::string local = path_join(command.directory, word);
  if (launcher && launcher->takes_script && host.is_file(local)) {
    return local;
  }
  std::string program = find_program(host, has(word, "/") ? local : word, command.environment);
  if (host.is_executable(program)) {
    return program;
  }
  return launcher && launcher->searches_working_directory && host.is_executable(local) ? local : "";
}

std::optional<std::string> step_into(Host& host, const Launcher* launcher, const Strings& inner,
                                     Command& command)
{
  std::string program = inner.empty() ? "" : find_started(host, launcher, inner[0], command);
  if (program.empty()) {
    return std::nullopt;
  }
  command.arguments.assign(inner.begin() + 1, inner.end());
  return program;
}

std::optional<std::string> step(Host& host, const std::string& path, Command& command)
{
  const std::string name = base_name(path);
  const Launcher* launcher = launcher_named(name);
  const std::optional<Strings> inner =
      launcher ? follow_launcher(host, *launcher, path, command) : std::nullopt;
  if (auto program = inner ? step_into(host, launcher, *inner, command) : std::nullopt) {
    return program;
  }
  const bool is_script = ElfFile::open(host, path)->condition == ElfFile::Condition::not_elf;
  const bool may_guess = launcher ? launcher->strategy == Launcher::Strategy::none : !is_script;
  const std::optional<Strings> guess = may_guess ? guess_python_call(name, command) : std::nullopt;
  if (auto program = guess ? step_into(host, nullptr, *guess, command) : std::nullopt) {
    return program;
  }
  if (inner || guess || !host.exists(path) || (is_script && command.hides_python)) {
    give_up(command, sformat("cannot tell what {} will start", name));
    return std::nullopt;
  }
  if (is_script) {
    return step_through_script(host, path, command);
  }
  command.executable = path;
  if (is_python_name(name) || is_python_name(base_name(host.real_path(path)))) {
    command.kind = Command::Kind::python;
  } else if (is_opaque(name)) {
    command.kind = Command::Kind::opaque;
  }
  return std::nullopt;
}

// From the command's program to the file that does the work.
Command follow(Host& host, const Strings& words, Command command)
{
  command.words = words;
  std::optional<std::string> path = command.program;
  for (int steps = 0; path && steps < k_most_steps; ++steps) {
    if (command.package_work == PackageWork::none && !command.starts_others) {
      Strings line{*path};
      append(line, command.arguments);
      command.package_work =
          package_work_of(may_manage_packages(base_name(*path)) ? behind_prefixes(line) : line);
    }
    path = step(host, *path, command);
  }
  if (path) {
    give_up(command,
            sformat("{} goes through more than {} wrappers", command.program, k_most_steps));
  }
  command.kind =
      command.package_work != PackageWork::none ? Command::Kind::package_manager : command.kind;
  return command;
}

std::string how_to_find(Host& host, const std::string& word, const Environment& environment)
{
  if (host.is_file(word)) {
    return word.ends_with(".py") && !host.is_executable(word)
               ? sformat("put `python` in front of it: `python {}`", shell_word(word))
               : sformat("write it as ./{}", word);
  }
  for (const char* name : {".venv", "venv"}) {
    if (!has(word, "/") && host.is_executable(sformat("{}/bin/{}", name, word))) {
      return sformat("activate the environment that has it: `source {}/bin/activate`", name);
    }
  }
  return word == "python" && !find_program(host, "python3", environment).empty()
             ? "activate the project's environment, or write python3 for the system's Python"
             : "check its spelling, and that its environment is active or on PATH";
}

std::string find_first_word(Host& host, const std::string& word, const Environment& environment,
                            Command::Libraries libraries)
{
  std::string program = find_program(host, word, environment);
  if (program.empty() && libraries == Command::Libraries::allowed && has(word, ".so")
      && host.is_file(word)) {
    program = "./" + word;
  }
  if (program.empty()) {
    throw Error(Error::Kind::not_found, sformat("{}: command not found", word),
                how_to_find(host, word, environment));
  }
  return program;
}

} // namespace

void Handoff::inherit(const Handoff& outer)
{
  if (outer.is_to_nodes && !is_to_nodes) {
    is_to_nodes = true;
    launcher = outer.launcher;
    words = outer.words;
    command_start = outer.command_start;
  }
  if (outer.is_checked_there && !is_checked_there) {
    is_checked_there = true;
    profile = outer.profile;
  }
}

bool is_python_name(std::string_view name)
{
  return name.starts_with("python")
         && name.find_first_not_of("0123456789.tdm", 6) == std::string_view::npos;
}

Command Command::resolve(Host& host, const Strings& words, const Environment& environment,
                         const std::string& directory, Libraries libraries)
{
  Command command{.program = find_first_word(host, words[0], environment, libraries),
                  .arguments = {words.begin() + 1, words.end()},
                  .environment = environment,
                  .directory = directory};
  const auto first = ElfFile::open(host, command.program);
  const std::string name = base_name(command.program);
  const bool is_library = first->is_sound() ? !first->is_program && first->interpreter.empty()
                                            : name.ends_with(".so") || has(name, ".so.");
  if (libraries == Libraries::allowed && is_library) {
    command.kind = Kind::library;
    command.executable = command.program;
    return command;
  }
  if (!host.is_executable(command.program)) {
    const bool is_regular = host.is_file(command.program);
    throw Error(Error::Kind::not_executable,
                command.program + (is_regular ? " is not executable" : " is not a regular file"),
                is_regular ? sformat("run `chmod +x {}`, or put its interpreter in front of it",
                                     shell_word(command.program))
                           : "name a program");
  }

  return follow(host, words, std::move(command));
}

Command Command::behind_tool(Host& host, const Strings& words, const Environment& environment,
                             const std::string& directory)
{
  return follow(host, words,
                {.program = words[0],
                 .arguments = {words.begin() + 1, words.end()},
                 .environment = environment,
                 .directory = directory});
}

} // namespace cuenv
