// The definition of the command line. CLI11 is slow to compile, so this is its only user.

#include "cli/options.hpp"
#include "cli/output.hpp"
#include "profile/profile.hpp"
#include "shell/shell.hpp"
#include "util/error.hpp"
#include "util/format.hpp"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include <algorithm>

namespace cuenv {
namespace {

// Adds options to one command.
class Definition {
public:
  explicit Definition(CLI::App& app) : m_app(app) {}

  void flag(const char* name, bool& value, const char* help) { m_app.add_flag(name, value, help); }

  CLI::Option* text(const char* name, std::string& value, const char* label, const char* help)
  {
    return m_app.add_option(name, value, help)->type_name(label);
  }

  CLI::Option* choice(const char* name, std::string& value, const Strings& choices,
                      const char* help)
  {
    const auto check = [choices](const std::string& given) {
      return contains(choices, given)
                 ? std::string()
                 : sformat("\"{}\" is not one of: {}", given, join(choices, ", "));
    };
    return text(name, value, join(choices, "|").c_str(), help)->check(check);
  }

  void list(const char* name, Strings& values, const char* help)
  {
    m_app.add_option(name, values, help)->type_name("FILE");
  }

  void profile(Options& options)
  {
    text("PROFILE", options.profile, "", "The profile; by default the project's, else auto");
  }

  void machines(Options& options)
  {
    m_app
        .add_option("--for", options.machines,
                    "For another machine: a name from [machines], all, a file from `doctor "
                    "--json`, or GPU@DRIVER; may be repeated")
        ->type_name("MACHINE")
        ->allow_extra_args(false);
  }

  void json(Options& options) { flag("--json", options.json, "Print JSON"); }

  void launch(Options& options)
  {
    profile(options);
    choice("--gpu", options.gpu, gpu_mode_names(),
           "Whether a GPU is needed, in place of the profile's gpu");
    choice("--isolation", options.isolation, isolation_names(),
           "In place of the profile's isolation");
    text("--project", options.project, "DIR",
         "The directory of cuenv.toml, in place of a search from here");
  }

private:
  CLI::App& m_app;
};

enum class Tail { none, optional, required }; // the command after "--"

struct Subcommand {
  std::string_view name;
  const char* summary;
  int (*run)(Host&, const Options&);
  void (*define)(Definition&, Options&);
  Tail tail = Tail::none;
};

constexpr Subcommand k_commands[] = {
    {"run", "Verify the libraries, test the GPU, and become the command", command_run,
     [](Definition& d, Options& o) {
       d.launch(o);
       d.flag("--fresh", o.fresh, "Reuse no earlier verdict");
       d.flag("--force", o.force, "Report what is wrong, and run anyway");
       d.flag("--ide", o.ide, "Let an IDE's questions to Python through unchecked");
     },
     Tail::required},
    {"check", "Verify all that needs no GPU, running nothing of the command", command_check,
     [](Definition& d, Options& o) {
       d.launch(o);
       d.machines(o);
       d.text("--root", o.root, "DIR", "Judge the unpacked image in this directory");
       d.flag("--ambient", o.ambient, "Judge the environment as it is, with no profile");
       d.flag("--fresh", o.fresh, "Reuse no earlier verdict");
       d.flag("--tree", o.tree, "Draw the libraries, with the rule that chose each");
       d.text("--why", o.why, "NAME", "List each place where a library is sought");
       d.json(o);
     },
     Tail::optional},
    {"fix", "Repair what is wrong, after showing the plan, and check again", command_fix,
     [](Definition& d, Options& o) {
       d.launch(o);
       d.machines(o);
       d.flag("--yes", o.yes, "Apply the plan without asking");
       d.flag("--dry-run", o.dry_run, "Show the plan and change nothing");
       d.choice("--from", o.from, {"pypi", "conda"},
                "Take builds from PyPI alone, or a toolchain from conda-forge");
       d.flag("--undo", o.undo, "Put back what the last fix changed");
       d.json(o);
     },
     Tail::optional},
    {"smoke", "Compute on the GPU in the profile's environment", command_smoke,
     [](Definition& d, Options& o) {
       d.profile(o);
       d.flag("--all", o.all, "Test every visible GPU");
       d.flag("--stress", o.stress,
              "Add a large allocation, a large SGEMM, many convolutions and a leak check");
       d.flag("--framework", o.framework, "Add each framework's own test, with no CPU fallback");
       d.json(o);
     }},
    {"doctor", "Show every CUDA version on this machine, what it means, and what is wrong",
     command_doctor,
     [](Definition& d, Options& o) {
       d.profile(o);
       d.list("--compare", o.files, "Set the nodes' --json reports side by side; - is stdin");
       d.json(o);
     }},
    {"list", "List the profiles and the installations", command_list,
     [](Definition& d, Options& o) {
       d.flag("--names", o.names, "Print only the profiles' names");
       d.json(o);
     }},
    {"env", "Print the profile's environment", command_env,
     [](Definition& d, Options& o) {
       d.profile(o);
       d.choice("--format", o.format,
                {"bash", "zsh", "fish", "tcsh", "json", "dotenv", "lmod", "tcl"},
                "The language; bash by default");
       d.json(o);
     }},
    {"init", "Write a cuenv.toml for what the project's frameworks were built for", command_init,
     [](Definition& d, Options& o) {
       d.text("PROFILE", o.profile, "", "A profile to build on, or the new one's name");
       d.machines(o);
     }},
    {"install", "Fetch a toolchain for the profile, with no root", command_install,
     [](Definition& d, Options& o) {
       d.profile(o);
       d.choice("--from", o.from, {"pypi", "conda"}, "NVIDIA's wheels, or conda-forge");
       d.machines(o);
       d.text("--store", o.store, "DIR",
              "Install for a whole site, in a directory of XDG_DATA_DIRS");
       d.flag("--dry-run", o.dry_run, "Print the installer's commands and run nothing");
     },
     Tail::optional},
    {"lock", "Record the exact libraries in cuenv.lock", command_lock,
     [](Definition& d, Options& o) {
       d.text("PROFILE", o.profile, "", "One profile; by default all of the project's");
       d.flag("--check", o.check, "Write nothing, and fail if the lock is absent or differs");
       d.flag("--update", o.update, "Select afresh, as if there were no lock");
       d.json(o);
     }},
    {"uninstall", "Remove a toolchain that cuenv installed", command_uninstall,
     [](Definition& d, Options& o) {
       d.text("TOOLCHAIN", o.subject, "", "Its name or path, or a profile that uses it");
       d.text("--store", o.store, "DIR", "Remove it from the site's store in this directory");
     }},
    {"clean", "Remove caches, unfinished installs and views whose files are gone", command_clean,
     [](Definition&, Options&) {}},
    {"hook", "Print the code that makes a shell follow projects", command_hook,
     [](Definition& d, Options& o) {
       d.choice("SHELL", o.shell, shell_names(), "The shell")->required();
       d.flag("--prompt", o.prompt, "Print what has to change now; the hook calls this");
     }},
    {"allow", "Let the hook use this project's files as they are", command_allow,
     [](Definition&, Options&) {}},
    {"deny", "Stop the hook from using this project's files", command_deny,
     [](Definition&, Options&) {}},
    {"activate", "Put a profile's environment into this shell", command_activate,
     [](Definition& d, Options& o) {
       d.profile(o);
       d.choice("--shell", o.shell, shell_names(),
                "The shell that evaluates the output; the hook passes this");
     }},
    {"deactivate", "Take the profile's environment out of this shell", command_deactivate,
     [](Definition& d, Options& o) {
       d.choice("--shell", o.shell, shell_names(),
                "The shell that evaluates the output; the hook passes this");
     }},
    {"completions", "Print a shell's completions", command_completions,
     [](Definition& d, Options& o) {
       d.choice("SHELL", o.shell, shell_names(), "The shell")->required();
     }},
    {"ide", "Install a Jupyter kernel, or write an interpreter wrapper for an IDE", command_ide,
     [](Definition& d, Options& o) {
       d.choice("KIND", o.subject, {"jupyter", "python"}, "What to write")->required();
       d.profile(o);
       d.choice("--gpu", o.gpu, gpu_mode_names(), "Passed on to cuenv run");
       d.text("--output", o.output, "PATH", "Where to write it");
     }},
    {"trace", "Run the command, then report the CUDA libraries that it really loaded",
     command_trace,
     [](Definition& d, Options& o) {
       d.launch(o);
       d.flag("--ambient", o.ambient, "Run it in the environment as it is, with no profile");
       d.text("--output", o.output, "FILE", "Report there, and not on stderr");
       d.json(o);
     },
     Tail::required},
    {"inspect", "Show whether a running job uses the GPU, and on which libraries", command_inspect,
     [](Definition& d, Options& o) {
       d.text("PID", o.subject, "", "The process; its children are included")->required();
       d.json(o);
     }},
};

const Subcommand* find_command(std::string_view name)
{
  const Subcommand* found = std::ranges::find_if(
      k_commands, [name](const Subcommand& command) { return command.name == name; });
  return found == std::end(k_commands) ? nullptr : found;
}

std::string overview()
{
  CLI::App app("Start a command on a pinned CUDA and a GPU that computes, or say why not.",
               "cuenv");
  app.set_version_flag("--version", "");
  for (const Subcommand& command : k_commands) {
    app.add_subcommand(std::string(command.name), command.summary);
  }
  app.footer(
      "Example: cuenv run tf213 -- python train.py\n`cuenv SUBCOMMAND --help` lists its options.");
  return app.help();
}

int without_command(Host& host, const Strings& arguments)
{
  const std::string first = arguments.empty() ? "" : arguments[0];
  if (is_one_of(first, {"--version", "-V"})) {
    print("cuenv " CUENV_VERSION "\n");
    return k_exit_ok;
  }
  if (first == "help" && arguments.size() > 1) {
    return dispatch(host, {arguments[1], "--help"});
  }
  if (is_one_of(first, {"--help", "-h", "help"})) {
    print(overview());
    return k_exit_ok;
  }
  if (arguments.empty()) {
    print_message(overview());
    return k_exit_usage;
  }
  Strings names;
  for (const Subcommand& command : k_commands) {
    names.emplace_back(command.name);
  }
  throw bad_input(sformat("unknown command \"{}\"", first),
                  did_you_mean(first, names) + "`cuenv --help` lists the commands");
}

} // namespace

int dispatch(Host& host, const Strings& arguments)
{
  const Subcommand* command = arguments.empty() ? nullptr : find_command(arguments[0]);
  if (!command) {
    return without_command(host, arguments);
  }
  const std::string name = sformat("cuenv {}", command->name);
  const auto dashes =
      command->tail == Tail::none ? arguments.end() : std::ranges::find(arguments, "--");
  const std::string example =
      sformat("put the command after \"--\", as in `{} -- python train.py`", name);

  // Only the command that was named is defined, which keeps a launch fast.
  Options options;
  CLI::App app(command->summary, name);
  Definition definition(app);
  command->define(definition, options);
  if (command->tail != Tail::none) {
    app.footer([&] {
      return sformat("The command follows \"--\": {} [OPTIONS] [PROFILE] -- CMD...", name);
    });
  }
  try {
    app.parse(Strings(std::make_reverse_iterator(dashes), arguments.rend() - 1));
  } catch (const CLI::CallForHelp&) {
    print(app.help());
    return k_exit_ok;
  } catch (const CLI::ParseError& error) {
    const bool lacks_dashes = command->tail != Tail::none && dashes == arguments.end()
                              && dynamic_cast<const CLI::ExtrasError*>(&error);
    throw bad_input(error.what(), (lacks_dashes ? example + "; " : "")
                                      + sformat("`{} --help` lists the options", name));
  }
  options.command.assign(dashes == arguments.end() ? dashes : dashes + 1, arguments.end());
  if (command->tail == Tail::required && options.command.empty()) {
    throw bad_input("there is no command to run", example);
  }
  return command->run(host, options);
}

} // namespace cuenv
