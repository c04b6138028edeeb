#include "target/repairs.hpp"

#include "python/invocation.hpp"
#include "target/launchers.hpp"
#include "target/shell_script.hpp"
#include "target/wrappers.hpp"

#include <algorithm>

namespace cuenv {
namespace {

constexpr int k_deepest_nesting = 8; // of wrappers, scripts and substitutions
constexpr int k_most_commands = 2048;

// "pip" for pip3.11.
std::string_view without_version(std::string_view name)
{
  return name.substr(0, name.find_last_not_of("0123456789.") + 1);
}

bool is_pip(const std::string& name)
{
  return is_one_of(without_version(name), {"pip", "pip-sync"});
}

bool only_manages_packages(const std::string& name)
{
  return is_one_of(without_version(name), {"pip-compile", "virtualenv", "apt", "apt-get", "dpkg",
                                           "dnf", "yum", "patchelf"});
}

// These start jobs too, which their subcommand tells.
bool manages_projects(const std::string& name)
{
  return is_one_of(
      name, {"uv", "conda", "mamba", "micromamba", "pixi", "poetry", "pdm", "pipenv", "pipx"});
}

bool is_option_with_value(std::string_view word)
{
  return is_one_of(word, {"-n", "--name", "-p", "--prefix", "--python", "-r", "--root-prefix", "-C",
                          "--directory", "-P", "--project", "--manifest-path", "--cache-dir"});
}

// The first word that is a known subcommand decides, so a package or an environment may be named
// "run".
bool starts_job(const std::string& name, const Strings& arguments)
{
  static const Strings managing =
      words("add build cache clean completion config create env export fix import info init inject "
            "install list lock new outdated pip plugin publish python remove search self show sync "
            "tree uninstall update upgrade use venv");
  bool has_operand = false;
  for (size_t index = 0; index < arguments.size(); ++index) {
    const std::string& word = arguments[index];
    if (is_one_of(word, {"run", "shell", "exec"})
        || (name == "pixi" && is_one_of(word, {"r", "s", "x"}))) {
      return true;
    }
    if (contains(managing, word)) {
      return false;
    }
    has_operand = has_operand || !word.starts_with('-');
    index += is_option_with_value(word) ? 1 : 0;
  }
  return name == "pdm" && has_operand; // it takes any other word for one of the project's scripts
}

// What the shell does by itself, and the tools with which files are fetched and put in place.
bool needs_no_gpu(std::string_view name)
{
  static const Strings names =
      words(": [ [[ awk basename cat cd chmod cp curl cut date deactivate dirname echo exit export "
            "false git grep hash head ldconfig ln ls mkdir mktemp ml module mv nproc nvidia-smi "
            "popd printf pushd pwd realpath rm sed set sleep sort tail tar tee test touch tr true "
            "umask uname unset unzip wait wget which yes");
  return contains(names, name);
}

// The command that `sudo`, `xargs` or one of the shell's own prefixes is given; nothing for any
// other.
std::optional<Strings> behind_prefix(const std::string& name, const Strings& arguments)
{
  if (!is_one_of(name, {"sudo", "exec", "command", "xargs"})) {
    return std::nullopt;
  }
  auto word = arguments.begin();
  for (; word != arguments.end() && word->starts_with('-'); ++word) {
    if (name == "command" && is_one_of(*word, {"-v", "-V"})) {
      return Strings();
    }
    const bool has_value = name == "xargs" ? is_one_of(*word, {"-n", "-P", "-I", "-a"})
                                           : is_one_of(*word, {"-u", "-g"});
    word += has_value && word + 1 != arguments.end() ? 1 : 0;
  }
  return Strings(word, arguments.end());
}

// Whether a repair may be what makes an environment.
bool may_create(const std::string& name, const Strings& arguments)
{
  const auto is_creating = [&](const std::string& word) {
    return is_one_of(word, {"venv", "virtualenv", "create", "sync"})
           || (word == "install" && is_one_of(name, {"pixi", "poetry", "pdm", "pipenv"}));
  };
  return name == "virtualenv" || std::ranges::any_of(arguments, is_creating);
}

// These call all sorts of things, but start no job.
bool only_sets_up(const std::string& file)
{
  return matches_any(base_name(file), {"activate", "activate.*", "conda.sh", "mamba.sh", ".bashrc",
                                       ".zshrc", ".profile", ".bash_profile"})
         || file.starts_with("/etc/profile");
}

// Goes through all that a command line starts, until something may be a job.
class RepairReader {
public:
  RepairReader(Host& host, const Command& command) : m_host(host), m_command(command) {}

  PackageWork read(const std::string& name)
  {
    return is_no_job(name, m_command.arguments, 0) ? m_work : PackageWork::none;
  }

private:
  bool is_no_job(const std::string& program, const Strings& arguments, int depth)
  {
    if (depth > k_deepest_nesting || m_commands_left-- <= 0) {
      return false;
    }
    const std::string name = base_name(program);
    if (const PackageWork work = repair_by_program(name, arguments); work != PackageWork::none) {
      note(work, may_create(name, arguments));
      return true;
    }
    if (is_python_name(name)) {
      return Invocation::parse(arguments).only_informs;
    }
    if (is_shell(name)) {
      const ShellScript script = ShellScript::given_to(m_host, arguments, m_command.directory);
      return has_no_job(script, depth + 1);
    }
    if (name == "source" || name == ".") {
      return arguments.empty() || only_sets_up(arguments[0]) || has_no_job_in(arguments[0], depth);
    }
    if (name == "eval") {
      // What a substitution prints is not known, except that a manager's hook is harmless.
      return std::ranges::all_of(arguments, [&](const std::string& text) {
        return has(text, "$(") ? has(text, "hook") : has_no_job(text, depth + 1);
      });
    }
    if (name == "trap") {
      return arguments.empty() || has_no_job(arguments[0], depth + 1);
    }
    if (const std::optional<Strings> inner = behind_prefix(name, arguments)) {
      return is_no_job(*inner, depth + 1);
    }
    const Launcher* launcher = launcher_named(name);
    if (const auto line = launcher ? LauncherLine::parse(*launcher, arguments) : std::nullopt) {
      return !line->command.empty() && !contains(line->command, ":")
             && is_no_job(line->command, depth + 1);
    }
    m_has_moved = m_has_moved || is_one_of(name, {"cd", "pushd"});
    const bool is_systems = name == program || is_one_of(dir_name(program), {"/bin", "/usr/bin"});
    return is_systems && needs_no_gpu(name);
  }

  bool is_no_job(const Strings& words, int depth)
  {
    const auto program = std::ranges::find_if_not(words, is_assignment);
    return program == words.end() || is_no_job(*program, {program + 1, words.end()}, depth);
  }

  bool substitutes_no_job(std::string_view text, int depth)
  {
    return std::ranges::all_of(substitutions_in(text), [&](const std::string& inner) {
      return has_no_job(inner, depth + 1);
    });
  }

  bool has_no_job(std::string_view script, int depth)
  {
    // A here-document's substitutions are in none of the commands' words.
    if (depth > k_deepest_nesting
        || (has(script, "<<") && (has(script, "`") || has(after(script, "<<"), "$(")))) {
      return false;
    }
    return std::ranges::all_of(commands_in_script(script), [&](const ShellCommand& command) {
      return std::ranges::all_of(
                 command.words,
                 [&](const std::string& word) { return substitutes_no_job(word, depth); })
             && is_no_job(command.words, depth);
    });
  }

  bool has_no_job(const ShellScript& script, int depth)
  {
    // After a cd it is not known which file a name means.
    return script.is_whole && !script.text.empty() && (script.path.empty() || !m_has_moved)
           && has_no_job(script.text, depth);
  }

  bool has_no_job_in(const std::string& file, int depth)
  {
    const std::string path = expand_word(file, m_command.environment).value_or("");
    return has_no_job(ShellScript::at(m_host, path_join(m_command.directory, path)), depth + 1);
  }

  void note(PackageWork work, bool creates)
  {
    if (m_work != PackageWork::with_pip) {
      m_work = m_may_have_created ? PackageWork::other : work;
    }
    m_may_have_created = m_may_have_created || (creates && work != PackageWork::with_pip);
  }

  Host& m_host;
  const Command& m_command;
  PackageWork m_work = PackageWork::none;
  bool m_may_have_created = false;
  bool m_has_moved = false;
  int m_commands_left = k_most_commands;
};

} // namespace

PackageWork repair_by_program(const std::string& name, const Strings& arguments)
{
  if (is_python_name(name)) {
    const Invocation call = Invocation::parse(arguments);
    if (is_one_of(call.module, {"venv", "ensurepip"})) {
      return PackageWork::other;
    }
    return is_python_name(call.module) ? PackageWork::none
                                       : repair_by_program(call.module, call.rest);
  }
  if (is_pip(name)) {
    return PackageWork::with_pip;
  }
  const bool repairs = only_manages_packages(name)
                       || (manages_projects(name) && !starts_job(name, arguments))
                       || (name == "cuenv" && (arguments.empty() || arguments[0] != "run"));
  return repairs ? PackageWork::other : PackageWork::none;
}

PackageWork repair_by(Host& host, const std::string& name, const Command& command)
{
  return may_repair(name) ? RepairReader(host, command).read(name) : PackageWork::none;
}

bool may_repair(const std::string& name)
{
  return is_shell(name) || is_python_name(name) || name == "sudo"
         || repair_by_program(name, {}) != PackageWork::none;
}

} // namespace cuenv
