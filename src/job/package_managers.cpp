#include "job/package_managers.hpp"

#include "job/launchers.hpp"
#include "job/shell_script.hpp"
#include "job/wrappers.hpp"
#include "python/invocation.hpp"

namespace cuenv {
namespace {

// "pip" for pip3.11.
std::string_view without_version(std::string_view name)
{
  return name.substr(0, name.find_last_not_of("0123456789.") + 1);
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

PackageWork package_work_by_name(const std::string& name, const Strings& arguments)
{
  if (is_python_name(name)) {
    const Invocation call = Invocation::parse(arguments);
    if (is_one_of(call.module, {"venv", "ensurepip"})) {
      return PackageWork::other;
    }
    return is_python_name(call.module) ? PackageWork::none
                                       : package_work_by_name(call.module, call.rest);
  }
  if (is_one_of(without_version(name), {"pip", "pip-sync"})) {
    return PackageWork::with_pip;
  }
  const bool manages = only_manages_packages(name)
                       || (manages_projects(name) && !starts_job(name, arguments))
                       || (name == "cuenv" && (arguments.empty() || arguments[0] != "run"));
  return manages ? PackageWork::other : PackageWork::none;
}

// The command that `sudo`, `xargs`, a launcher or one of the shell's own prefixes is given; nothing
// for any other.
std::optional<Strings> behind_prefix(const std::string& name, const Strings& arguments)
{
  if (!is_one_of(name, {"sudo", "exec", "command", "xargs"})) {
    const Launcher* launcher = launcher_named(name);
    const auto line = launcher ? LauncherLine::parse(*launcher, arguments) : std::nullopt;
    const bool starts_one = line && !line->command.empty() && !contains(line->command, ":");
    return starts_one ? std::optional(line->command) : std::nullopt;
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

// Whether a package manager may be about to make an environment.
bool may_create(const std::string& name, const Strings& arguments)
{
  const auto is_creating = [&](const std::string& word) {
    return is_one_of(word, {"venv", "virtualenv", "create", "sync"})
           || (word == "install" && is_one_of(name, {"pixi", "poetry", "pdm", "pipenv"}));
  };
  return name == "virtualenv" || std::ranges::any_of(arguments, is_creating);
}

// Whether a word is one substitution and no more, such as $(conda shell.bash hook).
bool is_hook(const std::string& word)
{
  const auto is_managers = [](const ShellCommand& command) {
    return package_work_of(command.words) != PackageWork::none;
  };
  return word.starts_with("$(") && word.find(')') == word.size() - 1 && has(word, "hook")
         && std::ranges::all_of(commands_in_script(after(word, "$(")), is_managers);
}

} // namespace

bool may_manage_packages(const std::string& name)
{
  return is_shell(name) || is_python_name(name) || name == "sudo"
         || package_work_by_name(name, {}) != PackageWork::none;
}

Strings behind_prefixes(Strings words)
{
  constexpr int k_most_prefixes = 8;
  for (int count = 0; count < k_most_prefixes && !words.empty(); ++count) {
    const std::string name = base_name(words[0]);
    const Strings arguments(words.begin() + 1, words.end());
    const std::optional<Strings> inner = behind_prefix(name, arguments);
    if (!inner || package_work_by_name(name, arguments) != PackageWork::none) {
      break;
    }
    words.assign(std::ranges::find_if_not(*inner, is_assignment), inner->end());
  }
  return words;
}

PackageWork package_work_of(const Strings& words)
{
  return words.empty()
             ? PackageWork::none
             : package_work_by_name(base_name(words[0]), {words.begin() + 1, words.end()});
}

bool is_everyday_command(const std::string& program)
{
  static const Strings names = words(
      ": [ [[ awk basename cat cd chmod cp curl cut date deactivate dirname echo exit export "
      "false git grep hash head hostname ldconfig ln local ls mkdir mktemp ml module mv nproc "
      "nvidia-smi popd printf pushd pwd realpath rm sed set shift sleep sort tail tar tee "
      "test touch tr true umask uname unset unzip wait wget which yes");
  return contains(names, base_name(program))
         && (!has(program, "/") || is_one_of(dir_name(program), {"/bin", "/usr/bin"}));
}

bool PackageWorkTally::add(const Strings& words)
{
  --m_commands_left;
  if (words.empty()) {
    return true;
  }
  const std::string name = base_name(words[0]);
  const Strings arguments(words.begin() + 1, words.end());
  if (const PackageWork work = package_work_by_name(name, arguments); work != PackageWork::none) {
    if (m_work != PackageWork::with_pip) {
      m_work = m_may_have_created ? PackageWork::other : work;
    }
    m_may_have_created |= work != PackageWork::with_pip && may_create(name, arguments);
    return true;
  }
  if (words[0] == "eval") {
    // What a substitution prints is not known, except that a manager's hook is harmless.
    return std::ranges::all_of(
        arguments, [](const std::string& text) { return !has(text, "$(") || is_hook(text); });
  }
  m_has_moved |= is_one_of(name, {"cd", "pushd"});
  return is_python_name(name) ? Invocation::parse(arguments).only_informs
                              : words[0] == "trap" || is_everyday_command(words[0]);
}

void PackageWorkTally::return_to(const PackageWorkTally& earlier)
{
  const int commands_left = m_commands_left;
  *this = earlier;
  m_commands_left = commands_left;
}

} // namespace cuenv
