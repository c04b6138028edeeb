#include "job/job_script.hpp"

#include "gpu/machine.hpp"
#include "gpu/ptx_jit.hpp"
#include "host/process.hpp"
#include "job/build.hpp"
#include "job/environments.hpp"
#include "job/package_managers.hpp"
#include "job/shell_script.hpp"
#include "job/wrappers.hpp"
#include "util/error.hpp"

namespace cuenv {
namespace {

constexpr int k_most_job_commands = 2048;
constexpr int k_most_programs = 256;
constexpr int k_deepest_script = 8; // of scripts in scripts
// The value of a variable that is set in a way that reading cannot follow.
constexpr const char* k_unknown = "$(unknown)";

// Scripts commonly find their files by their own directory.
void expand_own_directory(Strings& words, const ShellScript& script)
{
  for (std::string& word : words) {
    for (const char* idiom :
         {"$(dirname \"$0\")", "$(dirname $0)", "$(dirname \"${BASH_SOURCE[0]}\")"}) {
      if (!script.path.empty() && word.starts_with(idiom)) {
        word = replace_all(word, idiom, dir_name(script.path));
      }
    }
  }
}

// Whether the script may end at this command without having failed.
bool may_end_well(const Strings& words)
{
  return words[0] == "exec"
             ? words.size() > 1
             : words[0] == "exit"
                   && (words.size() == 1 || parse_integer(words[1]).value_or(0) == 0);
}

bool is_conda(std::string_view word)
{
  return is_one_of(base_name(word), {"conda", "mamba", "micromamba"});
}

// Whether a module's name, or the text for an eval, suggests that it brings a Python.
bool may_bring_python(const std::string& word)
{
  return (word.starts_with('$') && !word.starts_with("$("))
         || matches_any(lowercase(word),
                        {"*python*", "*conda*", "*mamba*", "*forge*", "*torch*", "*tensorflow*",
                         "*jax*", "*env*", "*activate*", "*pixi*", "*spack*", "*py-*", "restore"});
}

// These call all sorts of things, but start no job.
bool only_sets_up(const std::string& file)
{
  return matches_any(base_name(file), {"activate", "activate.*", "conda.sh", "mamba.sh", ".bashrc",
                                       ".zshrc", ".profile", ".bash_profile"})
         || file.starts_with("/etc/profile");
}

bool is_read_by_driver(std::string_view name)
{
  return name == k_visible_devices || contains(PtxJit::variables(), name);
}

// One shell process.
struct Shell {
  Environment environment;
  std::string directory;             // empty where it is not known
  Handoff handoff;                   // how it was started
  std::string lost_at;               // the line since which it is not known which Python is on PATH
  std::string conda;                 // a file of the conda that it has been set up for
  bool may_have_other_conda = false; // a module's
};

class ScriptFollower {
public:
  using Certainty = JobScript::Certainty;

  explicit ScriptFollower(Host& host) : m_host(host) {}

  JobScript follow(const Command& command) &&
  {
    Shell shell = shell_of(command);
    m_job.handoff = command.handoff;
    run(script_of(command), shell, true, 0);
    m_job.environment = shell.environment;
    m_job.package_work = command.starts_others ? PackageWork::none : m_tally.result();
    if ((m_job.pythons.empty() || m_job.activates_last) && m_job.lost_at.empty()) {
      m_job.lost_at = shell.lost_at.empty() && m_job.pythons.empty() ? m_hidden_at : shell.lost_at;
    }
    if (!m_has_job && !command.handoff.is_to_nodes) {
      m_job.handoff = m_other_handoff;
    }
    m_job.handoff.container = m_container;
    // What the user has to change is the script, and not the command line.
    if (m_job.handoff.words != command.handoff.words) {
      m_job.handoff.words.clear();
      m_job.handoff.command_start = 0;
    }
    return std::move(m_job);
  }

private:
  Shell shell_of(const Command& command) const
  {
    Shell shell{command.environment, command.directory, command.handoff};
    if (command.handoff.is_to_nodes) {
      shell.environment.set("SLURM_SUBMIT_DIR", m_host.working_directory());
    }
    return shell;
  }

  ShellScript script_of(const Command& command) const
  {
    return ShellScript::given_to(m_host, command.arguments, command.directory);
  }

  void doubt(Certainty at_most) { m_certainty = std::min(m_certainty, at_most); }

  void run(const ShellScript& script, Shell& shell, bool is_reached, int depth)
  {
    if (script.text.empty() || !script.is_whole || may_run_in_here_document(script.text)) {
      m_tally.give_up();
    }
    std::vector<ShellCommand> commands = commands_in_script(script.text);
    for (ShellCommand& command : commands) {
      auto& [words, is_unconditional] = command;
      if (m_commands_left-- <= 0 || depth > k_deepest_script) {
        m_tally.give_up();
        lose_python(words, shell);
        return;
      }
      const bool is_certain = is_reached && is_unconditional;
      expand_own_directory(words, script);
      const bool is_last = may_end_well(words) || words[0] == "return";
      if (is_last && words[0] == "exec") {
        words.erase(words.begin());
      }
      step(words, shell, is_certain, depth);
      if (is_last && is_unconditional) {
        if (&command != &commands.back()) {
          m_tally.give_up(); // in a pipeline or in the background, it ends only a subshell
        }
        return;
      }
      doubt(is_last ? Certainty::may_run : m_certainty);
      is_reached = is_reached && words[0] != "return";
    }
    if (!script.is_whole) {
      m_job.is_cut_short = true;
      doubt(Certainty::may_run);
    }
  }

  // For code whose effects are not followed, and that matters only if it may start a job.
  void glance_at(const ShellScript& script, Shell shell, int depth)
  {
    if (!m_tally.has_given_up()) {
      ScriptFollower aside(m_host);
      aside.m_tally = m_tally;
      aside.run(script, shell, false, depth + 1);
      m_tally = aside.m_tally;
    }
  }

  // Only a script that `words` spell out is sure to be the one that was read. After a cd, through a
  // variable or on PATH, the shell may find another.
  void expect_spelled_out(const ShellScript& script, const Strings& words, const Shell& shell)
  {
    const auto names_it = [&](const std::string& word) {
      return !has(word, "$") && path_of(word, shell) == tidy_path(script.path);
    };
    if (script.path.empty() ? !contains(words, script.text)
                            : m_tally.has_moved() || std::ranges::none_of(words, names_it)) {
      m_tally.give_up();
    }
  }

  void step(const Strings& line, Shell& shell, bool is_certain, int depth)
  {
    const auto first = line.begin() + (line[0] == "export" ? 1 : 0);
    const auto program = std::find_if_not(first, line.end(), is_assignment);
    const bool only_assigns = program == line.end() || line[0] == "export";
    Shell for_one_command = only_assigns || program == first ? Shell() : shell;
    Shell& current = only_assigns || program == first ? shell : for_one_command;
    for (const std::string& word : std::span(first, program)) {
      // With no `export`, a job sees the value only if the variable is exported elsewhere.
      const bool may_stay_in_shell =
          only_assigns && line[0] != "export" && is_read_by_driver(before(word, "="));
      assign(word, current, (is_certain || !only_assigns) && !may_stay_in_shell);
    }
    const Strings words(only_assigns ? line.end() : program, line.end());
    const Strings inner = behind_prefixes(words);
    Strings texts = substitutions_in(line);
    append(texts, code_given_to(inner));
    for (const std::string& text : texts) {
      glance_at({text}, shell, depth);
    }
    const bool is_no_job = m_tally.add(inner);
    if (words.empty() || carry_out(words, inner, shell, current, is_certain, depth) || is_no_job) {
      return;
    }
    if (is_shell(base_name(inner[0]))) {
      const ShellScript script =
          ShellScript::given_to(m_host, {inner.begin() + 1, inner.end()}, shell.directory);
      expect_spelled_out(script, inner, shell);
      glance_at(script, shell, depth);
    } else {
      m_tally.give_up();
    }
  }

  // `current` is the shell with the command's own variables. True if the command runs a script, and
  // that has been followed.
  bool carry_out(const Strings& words, const Strings& inner, Shell& shell, const Shell& current,
                 bool is_certain, int depth)
  {
    if (is_one_of(words[0], {"cd", "pushd", "popd"})) {
      change_directory(words, shell, is_certain);
    } else if (words[0] == "unset") {
      unset(words, shell, is_certain);
    } else if (is_one_of(words[0], {"source", "."})) {
      const PackageWorkTally earlier = m_tally;
      const bool was_read = source(words, shell, is_certain, depth);
      if (words.size() > 1 && !only_sets_up(words[1])) {
        return was_read;
      }
      m_tally.return_to(earlier);
      return true;
    } else if (is_conda(words[0]) && words.size() > 1 && words[1] == "activate") {
      activate_by_name(words, words[0], shell, is_certain);
    } else if (is_one_of(words[0], {"module", "ml", "eval", "spack"})) {
      load(words, shell);
    } else if (is_one_of(words[0], {"workon", "deactivate", "pyenv", "setenv"})
               || (is_conda(words[0]) && contains(words, "deactivate"))) {
      lose_python(words, shell);
    } else if (package_work_of(inner) != PackageWork::none) {
      doubt(base_name(inner[0]) == "cuenv" ? m_certainty : Certainty::may_run);
    } else if (!is_everyday_command(words[0])) { // which could only tie a verdict to more files
      return start(words, current, is_certain, depth);
    }
    return false;
  }

  void lose_python(const Strings& words, Shell& shell)
  {
    shell.lost_at = join(words, " ");
    m_job.activates_last = m_is_last_python_unsure;
    doubt(Certainty::runs);
  }

  // Other values are expanded only when they are used, since each variable that is read ties a
  // cached verdict to it.
  void assign(const std::string& word, Shell& shell, bool is_certain)
  {
    const std::string name(before(word, "="));
    const std::string value(after(word, "="));
    if (is_one_of(name, {"PATH", "PYTHONPATH", "PYTHONHOME", "LD_LIBRARY_PATH"})) {
      doubt(Certainty::runs);
    }
    if (is_read_by_driver(name)) {
      append_unique(m_job.driver_variables, name);
    }
    if (name != "PATH") {
      shell.environment.set(name, is_certain ? value : k_unknown);
      return;
    }
    const std::string earlier = python_on_path(shell);
    Shell changed = shell;
    const std::optional<std::string> path = expand_word(value, shell.environment);
    changed.environment.set(name, path);
    if (path && (is_certain || python_on_path(changed) == earlier)) {
      shell.environment = changed.environment;
      if (python_on_path(shell) != earlier) {
        note_activation();
      }
    } else if (!value.starts_with("$PATH:") && !value.starts_with("${PATH}:")) {
      lose_python({word}, shell);
    }
  }

  void unset(const Strings& words, Shell& shell, bool is_certain)
  {
    for (const std::string& name : words) {
      if (is_read_by_driver(name)) {
        append_unique(m_job.driver_variables, name);
        shell.environment.set(name,
                              is_certain ? std::nullopt : std::optional<std::string>(k_unknown));
      }
    }
  }

  std::string python_on_path(const Shell& shell) const
  {
    return find_program(m_host, "python3", shell.environment) + ":"
           + find_program(m_host, "python", shell.environment);
  }

  // Empty where it is not known.
  static std::string path_of(const std::string& word, const Shell& shell)
  {
    const std::string path = expand_word(word, shell.environment).value_or("");
    return path.empty() || (shell.directory.empty() && !path.starts_with('/'))
               ? ""
               : tidy_path(path_join(shell.directory, path));
  }

  void change_directory(const Strings& words, Shell& shell, bool is_certain)
  {
    shell.directory = is_certain && words.size() == 2 ? path_of(words[1], shell) : "";
    if (!m_host.is_directory(shell.directory)) {
      shell.directory.clear();
      doubt(Certainty::may_run);
    }
  }

  void load(const Strings& words, Shell& shell)
  {
    const std::string text = join(words, " ");
    if (words[0] == "eval" && has(text, " hook") && (has(text, "conda") || has(text, "mamba"))) {
      shell.conda = expand_word(before(after(text, "$("), " "), shell.environment).value_or("");
      shell.lost_at = text; // it may activate the base environment
    } else if (std::any_of(words.begin() + 1, words.end(), may_bring_python)) {
      lose_python(words, shell);
      shell.may_have_other_conda = true;
    } else if (words[0] == "eval" || words.size() < 2
               || !is_one_of(words[1], {"list", "avail", "use", "purge"})) {
      doubt(Certainty::runs);
    }
  }

  // True if the file has been read.
  bool source(const Strings& words, Shell& shell, bool is_certain, int depth)
  {
    const std::string path = words.size() < 2 ? "" : path_of(words[1], shell);
    const std::string name = words.size() < 2 ? "" : base_name(words[1]);
    const std::string prefix = dir_name(dir_name(path));
    const bool is_there = m_host.is_file(path);
    if (is_one_of(name, {"conda.sh", "mamba.sh", "conda.csh"})) {
      shell.conda = path;
    } else if (name == "activate" && words.size() > 2) {
      activate_by_name(words, has(words[1], "/") ? path : "conda", shell, is_certain);
    } else if (is_there && name.starts_with("activate") && m_host.is_file(prefix + "/pyvenv.cfg")) {
      Environment activated = shell.environment;
      activated.prepend_to_path(prefix + "/bin");
      activated.set("VIRTUAL_ENV", prefix);
      enter(words, activated, shell, is_certain);
    } else if (is_there && name == "activate" && m_host.is_directory(prefix + "/conda-meta")) {
      shell.conda = path;
      enter_conda(words, prefix, shell, is_certain);
    } else if (!is_there || name.starts_with("activate")) {
      lose_python(words, shell);
    } else {
      ShellScript script = ShellScript::at(m_host, path);
      expect_spelled_out(script, words, shell);
      script.path.clear(); // $0 is still the caller's
      run(script, shell, is_certain, depth + 1);
      return true;
    }
    return false;
  }

  void activate_by_name(const Strings& words, const std::string& program, Shell& shell,
                        bool is_certain)
  {
    const std::string name =
        words.size() == 2 ? "base" : expand_word(words.back(), shell.environment).value_or("");
    std::string asked = shell.conda.empty() || has(program, "/") ? program : shell.conda;
    if (const std::string found = find_program(m_host, asked, shell.environment); !found.empty()) {
      asked = found;
    }
    const std::string prefix =
        has(name, "/") || name.empty()
            ? path_of(name, shell)
            : conda_environment_named(m_host, name, asked, shell.environment);
    // Every conda knows the environments in the user's own directory, and no other's.
    const bool is_unsure = shell.may_have_other_conda && !has(shell.conda, "/") && !has(name, "/")
                           && !has(prefix, "/.conda/envs/");
    enter_conda(words, is_unsure ? "" : prefix, shell, is_certain);
  }

  void enter_conda(const Strings& words, const std::string& prefix, Shell& shell, bool is_certain)
  {
    if (prefix.empty() || !m_host.is_directory(prefix + "/conda-meta")) {
      lose_python(words, shell);
      return;
    }
    Environment activated = shell.environment;
    if (!activate_conda(m_host, prefix, activated).empty()) {
      doubt(Certainty::runs);
    }
    enter(words, activated, shell, is_certain);
  }

  void note_activation()
  {
    m_job.activates = true;
    m_job.activates_last = m_is_last_python_unsure;
  }

  void enter(const Strings& words, const Environment& activated, Shell& shell, bool is_certain)
  {
    if (is_certain) {
      shell.environment = activated;
      shell.lost_at.clear();
      note_activation();
    } else if (python_on_path({activated}) != python_on_path(shell)) {
      lose_python(words, shell);
    }
  }

  // The first word, a Python's path, and a variable of the script's own that names a program.
  static Strings with_programs_expanded(const Strings& written, const Shell& shell)
  {
    Strings expanded;
    for (const std::string& word : written) {
      const auto own = shell.environment.changes().find(std::string(trim(word, "${}")));
      const bool is_own = word.starts_with('$') && own != shell.environment.changes().end()
                          && own->second && matches_any(*own->second, {"*/*", "*python*"});
      const std::string value = is_own || expanded.empty() || is_python_name(base_name(word))
                                    ? expand_word(word, shell.environment).value_or(word)
                                    : word;
      append(expanded, is_own && !trim(value).empty() ? words(value) : Strings{value});
    }
    return expanded;
  }

  // True if it is a shell and no more.
  bool start(const Strings& written, const Shell& shell, bool is_certain, int depth)
  {
    const Strings words = with_programs_expanded(written, shell);
    const std::string* python =
        find_where(words, [](const std::string& word) { return is_python_name(base_name(word)); });
    const bool ignores_path = has(python ? *python : words[0], "/");
    std::optional<Command> command = resolve_in(words, shell);
    if (!command) {
      if (python && (ignores_path || !shell.lost_at.empty())) {
        m_job.lost_at = ignores_path ? join(words, " ") : shell.lost_at;
      }
      return false;
    }
    Handoff& handoff = command->handoff;
    // A job that submits the next one is no part of that.
    const Launcher* launcher = launcher_named(handoff.launcher);
    if (m_has_job && launcher && (launcher->takes_script || launcher->hides_command)) {
      return false;
    }
    handoff.inherit(shell.handoff);
    m_container = handoff.container.empty() ? m_container : handoff.container;
    m_other_handoff = m_other_handoff.is_to_nodes ? m_other_handoff : handoff;
    if (!m_has_job && handoff.is_checked_there) {
      m_job.handoff = handoff;
    }
    const JobScript::Job job{*command, is_certain ? m_certainty : Certainty::may_run};
    const std::string name = base_name(command->executable);
    if (command->hides_python) {
      const bool is_elsewhere = handoff.is_any() && !handoff.is_checked_there;
      (is_elsewhere ? m_hidden_at : m_job.lost_at) = join(words, " ");
    } else if (command->kind == Command::Kind::python) {
      add_python(job, ignores_path ? "" : shell.lost_at, is_certain);
    } else if (is_shell(name)) {
      Shell inner = shell_of(*command);
      inner.lost_at = shell.lost_at;
      const ShellScript script = script_of(*command);
      expect_spelled_out(script, written, shell);
      run(script, inner, is_certain, depth + 1);
      return !command->starts_others;
    } else if (is_build_tool(name)
               || matches_any(name, {"nvcc", "gcc*", "g++*", "cc", "c++", "mpic*"})) {
      m_has_built = true;
    } else if (command->kind == Command::Kind::native && !is_systems(command->executable)) {
      m_job.last_program = {job.command, m_has_built ? Certainty::may_run : job.certainty};
      m_job.handoff = m_job.pythons.empty() ? handoff : m_job.handoff;
      m_has_job = true;
    }
    return false;
  }

  void add_python(const JobScript::Job& job, const std::string& lost_at, bool is_certain)
  {
    if (lost_at.empty()) {
      m_job.pythons.push_back(job);
    } else {
      m_job.lost_at = lost_at;
    }
    m_job.handoff = job.command.handoff;
    m_job.activates_last = false;
    m_is_last_python_unsure = !is_certain;
    m_has_job = true;
  }

  static bool is_systems(const std::string& program)
  {
    return is_one_of(dir_name(program), {"/bin", "/sbin", "/usr/bin", "/usr/sbin"});
  }

  // Nothing for a built-in, a function, or any other word that names no program.
  std::optional<Command> resolve_in(Strings words, const Shell& shell)
  {
    if (has(words[0], "/")) {
      words[0] = path_of(words[0], shell);
    }
    try {
      return m_programs_left-- > 0 ? std::optional(Command::resolve(
                                         m_host, words, shell.environment, shell.directory))
                                   : std::nullopt;
    } catch (const Error&) {
      return std::nullopt;
    }
  }

  Host& m_host;
  JobScript m_job;
  PackageWorkTally m_tally;
  int m_commands_left = k_most_job_commands;
  int m_programs_left = k_most_programs;
  Certainty m_certainty = Certainty::runs_as_it_is; // the most that later commands can have
  bool m_is_last_python_unsure = false;
  bool m_has_job = false;
  bool m_has_built = false; // so a program may not be the one that is there now
  Handoff m_other_handoff;  // the first of a command that is no job, such as ssh
  std::string m_container;
  std::string m_hidden_at; // a line that may start a Python somewhere else
};

} // namespace

JobScript JobScript::read(Host& host, const Command& shell)
{
  return ScriptFollower(host).follow(shell);
}

} // namespace cuenv
