#include "cli/commands.hpp"

#include "profile/profile.hpp"
#include "shell/shell.hpp"

namespace cuenv {
namespace {

constexpr std::string_view k_jobs = "Run and repair";
constexpr std::string_view k_pinning = "Pin a CUDA version";
constexpr std::string_view k_looking = "Look closer";
constexpr std::string_view k_shells = "Shells and editors";

constexpr Subcommand k_commands[] = {
    {"run", k_jobs, "Check the libraries and the GPU, then start a command",
     "cuenv run python train.py # start a job if it can use the GPU\n"
     "cuenv run tf213 python train.py # the same under the profile tf213\n"
     "cuenv run --gpu optional pytest # also on a machine with no GPU",
     command_run,
     [](Definition& define, Options& options) {
       define.launch(options);
       define.flag("--fresh", options.fresh, "Check everything again, and reuse no earlier result");
       define.flag("--force", options.force, "Report what is wrong, and run anyway");
       define.flag("--ide", options.ide, "Let an IDE's questions to Python through unchecked");
     },
     Tail::required},
    {"fix", k_jobs, "Show a plan that repairs what is wrong, ask, and apply it",
     "cuenv fix python train.py # repair what this command needs\n"
     "cuenv fix --for V100@535 # choose builds that run on that GPU and driver\n"
     "cuenv fix --undo # put back what the last fix changed",
     command_fix,
     [](Definition& define, Options& options) {
       define.launch(options);
       define.machines(options);
       define.flag("--yes", options.yes, "Apply the plan without asking");
       define.flag("--dry-run", options.dry_run, "Show the plan and change nothing");
       define.choice("--from", options.from, {"pypi", "conda"},
                     "Take builds from PyPI alone, or a toolchain from conda-forge");
       define.parameters.push_back(
           {"--replace", "PACKAGE",
            "Let the fix replace your own build of this package; may be repeated",
            &options.replaced});
       define.flag("--undo", options.undo, "Put back what the last fix changed");
       define.json(options);
     },
     Tail::optional},
    {"check", k_jobs, "Say whether a command would run, without starting it or using a GPU",
     "cuenv check # check the Python environment\n"
     "cuenv check --imports python train.py # also try its imports for real\n"
     "cuenv check --for A100@535 python train.py # would it run on that GPU and driver?\n"
     "cuenv check --why cudnn python train.py # where does cuDNN come from?",
     command_check,
     [](Definition& define, Options& options) {
       define.launch(options);
       define.machines(options);
       define.text("--root", options.root, "DIR",
                   "Check the unpacked container image in this directory");
       define.flag("--ambient", options.ambient, "Check the command as it would run without cuenv");
       define.flag("--fresh", options.fresh, "Check everything again, and reuse no earlier result");
       define.flag("--imports", options.imports, "Also have Python try the command's imports");
       define.flag("--tree", options.tree, "Draw the libraries, with the rule that chose each");
       define.text("--why", options.why, "NAME",
                   "List each place that is searched for a library, such as cudnn");
       define.json(options);
     },
     Tail::optional},
    {"doctor", k_jobs, "Show every CUDA version on this machine, what it means, and what is wrong",
     "cuenv doctor # see the driver, the toolkits and the frameworks\n"
     "cuenv doctor --markdown # write a report for a bug tracker\n"
     "cuenv doctor --json > node.json # describe this machine for --for node.json",
     command_doctor,
     [](Definition& define, Options& options) {
       define.profile(options);
       define.parameters.push_back(
           {.name = "--compare",
            .label = "FILE...",
            .help = "Set the nodes' --json reports side by side; - is stdin",
            .target = &options.files,
            .takes_several = true});
       define.flag("--markdown", options.markdown,
                   "Print a report for a bug tracker, without user or host names");
       define.json(options);
     }},
    {"explain", k_jobs, "Explain an error or a warning",
     "cuenv explain missing-library # what it means and what to do\n"
     "cuenv explain # list all the codes",
     command_explain,
     [](Definition& define, Options& options) {
       define.text("CODE", options.subject, "", "The word in brackets in a finding");
       define.json(options);
     }},
    {"noexecstack", k_jobs, "Make a library load on glibc 2.41 and later",
     "cuenv noexecstack libold.so # when check reports executable-stack", command_noexecstack,
     [](Definition& define, Options& options) {
       define.text("LIBRARY", options.subject, "", "The file to change").is_required = true;
     }},
    {"init", k_pinning, "Write a cuenv.toml that names the CUDA that your framework was built for",
     "cuenv init # pin what the active environment needs\n"
     "cuenv init --for A100@535 # and record the machine that jobs run on",
     command_init,
     [](Definition& define, Options& options) {
       define.text("PROFILE", options.profile, "", "A profile to build on, or the new one's name");
       define.machines(options);
     }},
    {"install", k_pinning, "Fetch the profile's CUDA and cuDNN into your home, with no root",
     "cuenv install # fetch what the project's profile lacks\n"
     "cuenv install cuda124 # fetch CUDA 12.4\n"
     "cuenv install --dry-run # only print the commands",
     command_install,
     [](Definition& define, Options& options) {
       define.profile(options);
       define.choice("--from", options.from, {"pypi", "conda"}, "NVIDIA's wheels, or conda-forge");
       define.machines(options);
       define.text("--store", options.store, "DIR",
                   "Install for a whole site, in a directory of XDG_DATA_DIRS");
       define.flag("--dry-run", options.dry_run, "Print the installer's commands and run nothing");
     },
     Tail::optional},
    {"lock", k_pinning, "Record the exact libraries in cuenv.lock",
     "cuenv lock # write cuenv.lock, which you then commit\n"
     "cuenv lock --check # fail if this machine has other libraries",
     command_lock,
     [](Definition& define, Options& options) {
       define.text("PROFILE", options.profile, "", "One profile; by default all of the project's");
       define.flag("--check", options.check,
                   "Write nothing, and fail if the lock is absent or differs");
       define.flag("--update", options.update,
                   "Choose the libraries again, as if there were no lock");
       define.json(options);
     }},
    {"list", k_pinning, "List the profiles, and each CUDA and cuDNN on this machine",
     "cuenv list # see what there is\n"
     "cuenv list --names # only the names of the profiles",
     command_list,
     [](Definition& define, Options& options) {
       define.flag("--names", options.names, "Print only the profiles' names");
       define.json(options);
     }},
    {"uninstall", k_pinning, "Remove a CUDA that cuenv installed",
     "cuenv uninstall cuda124 # remove the one that this profile uses", command_uninstall,
     [](Definition& define, Options& options) {
       define.text("TOOLCHAIN", options.subject, "", "Its name or path, or a profile that uses it");
       define.text("--store", options.store, "DIR",
                   "Remove it from the site's store in this directory");
     }},
    {"clean", k_pinning, "Remove caches, unfinished installs and links to files that are gone",
     "cuenv clean # safe while jobs are running", command_clean, [](Definition&, Options&) {}},
    {"smoke", k_looking, "Test the GPU by computing on it",
     "cuenv smoke # test the first GPU\n"
     "cuenv smoke --all --stress # test every GPU at length\n"
     "cuenv smoke --framework # also compute through PyTorch, JAX and others",
     command_smoke,
     [](Definition& define, Options& options) {
       define.profile(options);
       define.flag("--all", options.all, "Test every visible GPU");
       define.flag("--stress", options.stress,
                   "Add a large allocation, a large SGEMM, many convolutions and a leak check");
       define.flag("--framework", options.framework,
                   "Add each framework's own test, with no CPU fallback");
       define.json(options);
     }},
    {"inspect", k_looking, "Show whether a running job uses the GPU, and on which libraries",
     "cuenv inspect 4242 # is process 4242 on the GPU?", command_inspect,
     [](Definition& define, Options& options) {
       define.text("PID", options.subject, "", "The process; its children are included")
           .is_required = true;
       define.json(options);
     }},
    {"trace", k_looking, "Run a command, then list the CUDA libraries that it really loaded",
     "cuenv trace python train.py # under the project's profile\n"
     "cuenv trace --ambient python train.py # as it runs without cuenv",
     command_trace,
     [](Definition& define, Options& options) {
       define.launch(options);
       define.flag("--ambient", options.ambient, "Run it as it would run without cuenv");
       define.text("--output", options.output, "FILE", "Report there, and not on stderr");
       define.json(options);
     },
     Tail::required},
    {"env", k_shells, "Print the variables that a profile sets",
     "cuenv env # as lines for bash\n"
     "cuenv env cuda124 --format lmod # as a modulefile",
     command_env,
     [](Definition& define, Options& options) {
       define.profile(options);
       define.choice("--format", options.format,
                     {"bash", "zsh", "fish", "tcsh", "json", "dotenv", "lmod", "tcl"},
                     "The language; bash by default");
       define.json(options);
     }},
    {"hook", k_shells, "Print the code that makes a shell switch profiles as you change directory",
     "cuenv hook bash # put eval \"$(cuenv hook bash)\" into ~/.bashrc", command_hook,
     [](Definition& define, Options& options) {
       define.choice("SHELL", options.shell, shell_names(), "The shell").is_required = true;
       define.flag("--prompt", options.prompt, "Print what has to change now; the hook calls this");
     }},
    {"allow", k_shells, "Trust this project's files as they are, for the hook and for doctor",
     "cuenv allow # after you have read cuenv.toml", command_allow, [](Definition&, Options&) {}},
    {"deny", k_shells, "Stop trusting this project's files", "cuenv deny # take back cuenv allow",
     command_deny, [](Definition&, Options&) {}},
    {"activate", k_shells, "Put a profile's variables into this shell; it needs the hook",
     "cuenv activate cuda124 # use CUDA 12.4 in this shell", command_activate,
     [](Definition& define, Options& options) {
       define.profile(options);
       define.choice("--shell", options.shell, shell_names(),
                     "The shell that evaluates the output; the hook passes this");
     }},
    {"deactivate", k_shells, "Take the profile's variables out of this shell",
     "cuenv deactivate # go back to the shell as it was", command_deactivate,
     [](Definition& define, Options& options) {
       define.choice("--shell", options.shell, shell_names(),
                     "The shell that evaluates the output; the hook passes this");
     }},
    {"completions", k_shells, "Print a shell's completions",
     "cuenv completions bash # put eval \"$(cuenv completions bash)\" into ~/.bashrc",
     command_completions,
     [](Definition& define, Options& options) {
       define.choice("SHELL", options.shell, shell_names(), "The shell").is_required = true;
     }},
    {"ide", k_shells, "Install a Jupyter kernel, or write an interpreter for an IDE",
     "cuenv ide jupyter # add a kernel that starts through cuenv\n"
     "cuenv ide python # write an interpreter for PyCharm or VS Code",
     command_ide,
     [](Definition& define, Options& options) {
       define.choice("KIND", options.subject, {"jupyter", "python"}, "What to write").is_required =
           true;
       define.profile(options);
       define.choice("--gpu", options.gpu, gpu_mode_names(), "Passed on to cuenv run");
       define.text("--output", options.output, "PATH", "Where to write it");
     }},
};

} // namespace

Parameter& Definition::flag(const char* name, bool& value, const char* help)
{
  return parameters.emplace_back(Parameter{name, "", help, &value});
}

Parameter& Definition::text(const char* name, std::string& value, const char* label,
                            const char* help)
{
  return parameters.emplace_back(Parameter{name, label, help, &value});
}

Parameter& Definition::choice(const char* name, std::string& value, const Strings& choices,
                              const char* help)
{
  return parameters.emplace_back(Parameter{name, join(choices, "|"), help, &value, choices});
}

void Definition::profile(Options& options)
{
  text("PROFILE", options.profile, "",
       "A profile that `cuenv list` shows. The default is the project's, else the CUDA that the "
       "command was built for");
}

void Definition::machines(Options& options)
{
  parameters.push_back({"--for", "MACHINE",
                        "For another machine: GPU@DRIVER, a name from [machines], all, or a file "
                        "from `cuenv doctor --json`; may be repeated",
                        &options.machines});
}

void Definition::json(Options& options)
{
  flag("--json", options.json, "Print JSON");
}

void Definition::launch(Options& options)
{
  profile(options);
  choice("--gpu", options.gpu, gpu_mode_names(),
         "Whether a GPU is needed, in place of the profile's gpu");
  choice("--isolation", options.isolation, isolation_names(),
         "With strict, no other CUDA can load at all; in place of the profile's isolation");
  text("--project", options.project, "DIR",
       "The directory of cuenv.toml, in place of a search from here");
}

std::span<const Subcommand> subcommands()
{
  return k_commands;
}

} // namespace cuenv
