#include "repair/installers.hpp"

#include "host/process.hpp"
#include "python/pip_settings.hpp"
#include "util/error.hpp"
#include "util/format.hpp"
#include "util/value.hpp"
#include "version/requirement.hpp"

#include <algorithm>

namespace cuenv {
namespace {

using Preview = PackageCommand::Preview;

constexpr size_t k_longest_preview = 8 << 20;
constexpr int k_longest_preview_seconds = 3600; // pip downloads each wheel to plan
constexpr size_t k_lines_of_complaint = 12;

std::string locate(Host& host, const Environment& environment, const Strings& argv)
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

// " + six==1.16.0" and " - six==1.15.0".
void read_uv_line(std::string_view line, Inventory& outcome)
{
  const std::string name =
      normalize_package_name(before(line.substr(std::min<size_t>(3, line.size())), "=="));
  if (line.starts_with(" + ") && has(line, "==")) {
    outcome[name] = before(after(line, "=="), " ");
  } else if (line.starts_with(" - ") && has(line, "==")) {
    outcome.try_emplace(name);
  }
}

// "Would install idna-3.22 six-1.16.0".
void read_pip_line(std::string_view line, Inventory& outcome)
{
  for (const std::string& word :
       line.starts_with("Would install ") ? words(after(line, "install ")) : Strings()) {
    if (const size_t dash = word.rfind('-'); dash != std::string::npos) {
      outcome[normalize_package_name(word.substr(0, dash))] = word.substr(dash + 1);
    }
  }
}

// "  - Installing six (1.16.0)" and "  - Updating six (1.15.0 -> 1.16.0)".
void read_poetry_line(std::string_view line, Inventory& outcome)
{
  const Strings fields = words(line, " ()");
  if (fields.size() >= 4 && !has(line, "Skipped")
      && is_one_of(fields[1], {"Installing", "Updating", "Downgrading", "Removing"})) {
    outcome[normalize_package_name(fields[2])] = fields[1] == "Removing" ? "" : fields.back();
  }
}

// Warnings may stand before and after the document.
Inventory read_conda_json(std::string_view output)
{
  const size_t start = output.starts_with('{') ? 0 : std::min(output.find("\n{"), output.size());
  const Value document = parse_json(output.substr(start, output.rfind("\n}") + 2 - start));
  Inventory outcome;
  for (const Value& package : document["actions"]["UNLINK"].items) {
    outcome["conda:" + package["name"].text] = "";
  }
  for (const Value& package : document["actions"]["LINK"].items) {
    outcome["conda:" + package["name"].text] =
        package["version"].text + " " + package["build_string"].text;
  }
  return outcome;
}

[[noreturn]] void throw_no_way(const ChangePackages& change, const Strings& argv, const Exit& exit)
{
  Strings lines = words(exit.output, "\r\n");
  lines.erase(lines.begin(),
              lines.end() - static_cast<ptrdiff_t>(std::min(lines.size(), k_lines_of_complaint)));
  throw failure(
      sformat("a trial of `{}` {}:\n    {}", shell_words(argv), exit.describe(),
              join(lines, "\n    ")),
      change.index.empty()
          ? "check the network and your mirror of the package index, and run `cuenv fix` again"
          : "if PyTorch's index cannot be reached from here, add `--from pypi`, or set "
            "CUENV_TORCH_INDEX to a mirror of it");
}

// Nothing if the installer is too old to be asked.
std::optional<Inventory> try_command(Host& host, Environment environment,
                                     const ChangePackages& change, const PackageCommand& command)
{
  Strings argv = command.argv;
  append(argv,
         command.preview == Preview::conda ? Strings{"--dry-run", "--json"} : Strings{"--dry-run"});
  environment.apply({{"NO_COLOR", "1"}, {"FORCE_COLOR", std::nullopt}, {"PIP_QUIET", "0"}});
  const Exit exit = run_child({.program = locate(host, environment, argv),
                               .arguments = argv,
                               .environment = environment,
                               .patience_seconds = k_longest_preview_seconds,
                               .output_kept = k_longest_preview});
  if (exit.timed_out) {
    throw failure(sformat("`{}` has not ended after an hour", shell_words(argv)),
                  "run it by hand to see what it waits for");
  }
  if (exit.ok()) {
    return read_preview(command.preview, exit.output);
  }
  if (has(exit.output, "no such option: --dry-run")
      || has(exit.output, "unexpected argument '--dry-run'")) {
    return std::nullopt;
  }
  throw_no_way(change, command.argv, exit);
}

// `uv add` has no trial, and solves much as `uv pip install` does.
std::vector<PackageCommand> commands_to_try(const ChangePackages& change)
{
  const bool adds_with_uv = change.manager.kind == Manager::Kind::uv && !change.is_locked;
  std::vector<PackageCommand> commands = adds_with_uv ? change.bare_commands() : change.commands();
  std::erase_if(commands, [](const PackageCommand& each) { return each.preview == Preview::none; });
  return commands;
}

void add_as_asked(const Strings& requirements, const std::string& kind, Inventory& outcome)
{
  for (const std::string& word : requirements) {
    const std::string limits = word.substr(std::min(word.find_first_of("<>=!~"), word.size()));
    const std::string version =
        limits.starts_with("==") ? replace_all(trim(limits, "="), "=", " ") : limits;
    outcome.try_emplace(
        kind + (kind.empty() ? normalize_package_name(name_in(word)) : name_in(word)),
        version.empty() ? "any release" : version);
  }
}

} // namespace

std::vector<Difference> preview(Host& host, const Environment& environment,
                                const ChangePackages& change)
{
  for (const PackageCommand& command : change.commands()) {
    locate(host, environment, command.argv);
  }
  const std::string kind = change.tool.kind == PackageTool::Kind::conda ? "conda:" : "";
  Inventory outcome;
  for (const std::string& name : change.remove) {
    outcome[kind + name] = "";
  }
  const std::vector<PackageCommand> commands = commands_to_try(change);
  bool is_whole = !commands.empty();
  for (const PackageCommand& command : commands) {
    const std::optional<Inventory> part =
        try_command(host, environment_for(change, environment), change, command);
    is_whole = is_whole && part;
    for (const auto& [name, version] : part.value_or(Inventory())) {
      outcome[name] = version;
    }
  }
  add_as_asked(change.reinstall, kind, outcome);
  add_as_asked(is_whole ? Strings() : change.install, kind, outcome);
  Inventory installed = inventory_of(host, change.tool.prefix);
  std::vector<Difference> differences;
  for (const auto& [name, version] : outcome) {
    differences.push_back({name, installed[name], version});
  }
  return differences;
}

Inventory read_preview(PackageCommand::Preview format, std::string_view output)
{
  if (format == Preview::conda) {
    return read_conda_json(output);
  }
  Inventory outcome;
  const auto read_line = format == Preview::uv    ? read_uv_line
                         : format == Preview::pip ? read_pip_line
                                                  : read_poetry_line;
  while (!output.empty()) {
    read_line(take_line(output), outcome);
  }
  return outcome;
}

void run_step(Host& host, const Environment& environment, const Strings& argv)
{
  const Exit exit = run_child({.program = locate(host, environment, argv),
                               .arguments = argv,
                               .environment = environment,
                               .output = Child::Output::to_stderr});
  if (!exit.ok()) {
    throw failure(sformat("`{}` {}", shell_words(argv), exit.describe()),
                  "its own message is above; once that is put right, run `cuenv fix` again");
  }
}

Environment environment_for(const ChangePackages& change, Environment environment)
{
  // Nothing is to go anywhere but into the environment.
  environment.apply({{"PIP_USER", "0"},
                     {"PIP_TARGET", std::nullopt},
                     {"PIP_PREFIX", std::nullopt},
                     {"PIP_ROOT", std::nullopt},
                     {"PIP_REQUIRE_VIRTUALENV", "0"},
                     {"PIP_DISABLE_PIP_VERSION_CHECK", "1"}});
  if (change.manager.kind == Manager::Kind::uv) {
    environment.set("UV_PROJECT_ENVIRONMENT", change.tool.prefix);
  } else if (change.manager.kind == Manager::Kind::poetry) {
    environment.set("VIRTUAL_ENV", change.tool.prefix);
  }
  // A manager would write the address of a mirror into the project's lock.
  if (change.manager.kind != Manager::Kind::uv) {
    pass_on(change.tool.mirrors, environment);
  }
  return environment;
}

} // namespace cuenv
