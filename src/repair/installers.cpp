#include "repair/installers.hpp"

#include "host/process.hpp"
#include "python/package_tools.hpp"
#include "python/pip_settings.hpp"
#include "repair/dry_run_output.hpp"
#include "util/addresses.hpp"
#include "util/error.hpp"
#include "util/format.hpp"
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

std::string last_lines_of(const Exit& exit)
{
  Strings lines = words(exit.output, "\r\n");
  lines.erase(lines.begin(),
              lines.end() - static_cast<ptrdiff_t>(std::min(lines.size(), k_lines_of_complaint)));
  return "\n    " + join(lines, "\n    ");
}

Exit try_command(Host& host, Environment environment, const PackageCommand& command, Trial trial)
{
  Strings argv = command.argv;
  if (command.preview == Preview::conda) {
    argv.emplace_back("--json");
  } else if (trial == Trial::without_building) {
    argv.emplace_back("--only-binary=:all:");
    append(argv, command.preview == Preview::uv ? Strings{k_uv_outside_project} : Strings());
  }
  argv.emplace_back("--dry-run");
  environment.set("PIP_QUIET", "0");
  Exit exit = run_child({.program = locate(host, environment, argv),
                         .arguments = apart_from_working_directory(argv),
                         .environment = environment,
                         .patience_seconds = k_longest_preview_seconds,
                         .output_kept = k_longest_preview});
  if (exit.timed_out) {
    throw failure(sformat("`{}` has not ended after an hour", shell_words(argv)),
                  "run it by hand to see what it waits for");
  }
  return exit;
}

bool has_no_dry_run(const Exit& exit)
{
  return has(exit.output, "no such option: --dry-run")
         || has(exit.output, "unexpected argument '--dry-run'");
}

Inventory outcome_of(const ChangePackages& change, const PackageCommand& command, const Exit& exit)
{
  const std::string words = shell_words(command.argv);
  if (!exit.ok()) {
    throw failure(
        sformat("a trial of `{}` {}:{}", words, exit.describe(), last_lines_of(exit)),
        change.index.empty()
            ? "check the network and your mirror of the package index, and run `cuenv fix` again"
            : "if PyTorch's index cannot be reached from here, add `--from pypi`, or set "
              "CUENV_TORCH_INDEX to a mirror of it");
  }
  const std::optional<Inventory> outcome = read_dry_run(command.preview, exit.output);
  if (!outcome) {
    throw failure(sformat("a trial of `{}` did not say what it would change in words that cuenv "
                          "can read{}",
                          words, exit.output.empty() ? "" : ":" + last_lines_of(exit)),
                  "take away any setting that makes the installer quiet, or run that command by "
                  "hand, first with --dry-run");
  }
  return *outcome;
}

// `uv add` has no trial, and solves much as `uv pip install` does.
bool adds_with_uv(const ChangePackages& change)
{
  return change.manager.kind == Manager::Kind::uv && !change.is_locked;
}

std::vector<PackageCommand> commands_to_try(const ChangePackages& change)
{
  std::vector<PackageCommand> commands =
      adds_with_uv(change) ? change.bare_commands() : change.commands();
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

// pip's variable takes the place of its files' setting, and uv's goes before its other indexes.
void add_index(Host& host, const ChangePackages& change, Environment& environment)
{
  const bool is_uv = change.tool.kind == PackageTool::Kind::uv;
  Strings indexes = is_uv ? words(environment.text("UV_INDEX"))
                          : mirrors_of_pip(host, environment, change.tool.prefix).extra_indexes;
  indexes.push_back(change.index);
  environment.set(is_uv ? "UV_INDEX" : "PIP_EXTRA_INDEX_URL", join(indexes, " "));
}

} // namespace

Forecast preview(Host& host, const Environment& environment, const ChangePackages& change,
                 Trial trial)
{
  for (const PackageCommand& command : change.commands()) {
    locate(host, environment, command.argv);
  }
  const std::string kind = change.tool.kind == PackageTool::Kind::conda ? "conda:" : "";
  Inventory outcome;
  for (const std::string& name : change.remove) {
    outcome[kind + name] = "";
  }
  Forecast forecast;
  const std::vector<PackageCommand> commands = commands_to_try(change);
  bool is_whole = !commands.empty() && trial != Trial::none;
  for (const PackageCommand& command : is_whole ? commands : std::vector<PackageCommand>()) {
    const Exit exit = try_command(host, environment_for(host, change, environment), command, trial);
    if (!exit.ok() && trial != Trial::full && command.preview != Preview::conda) {
      forecast.obstacle = "it finds no way without building a package" + last_lines_of(exit);
    }
    if (has_no_dry_run(exit) || !forecast.obstacle.empty()) {
      is_whole = false;
      break;
    }
    for (const auto& [name, version] : outcome_of(change, command, exit)) {
      outcome[name] = version;
    }
  }
  add_as_asked(change.reinstall, kind, outcome);
  add_as_asked(is_whole ? Strings() : change.install, kind, outcome);
  Inventory installed = inventory_of(host, change.tool.prefix);
  for (const auto& [name, version] : outcome) {
    forecast.differences.push_back({name, installed[name], version});
  }
  forecast.is_exact = is_whole && !adds_with_uv(change);
  return forecast;
}

bool has_published_wheel(Host& host, const Environment& environment, const ChangePackages& change,
                         const Package& package)
{
  const ChangePackages again{.reinstall = {package.name + "==" + package.version},
                             .index = change.index,
                             .tool = change.tool};
  return is_plain_requirement(again.reinstall[0])
         && try_command(host, environment_for(host, again, environment), again.bare_commands()[0],
                        Trial::without_building)
                .ok();
}

void run_step(Host& host, const Environment& environment, const Strings& argv)
{
  const Exit exit = run_child({.program = locate(host, environment, argv),
                               .arguments = apart_from_working_directory(argv),
                               .environment = environment,
                               .output = Child::Output::to_stderr});
  if (!exit.ok()) {
    throw failure(sformat("`{}` {}", shell_words(argv), exit.describe()),
                  "its own message is above; once that is put right, run `cuenv fix` again");
  }
}

Environment environment_for(Host& host, const ChangePackages& change, Environment environment)
{
  // Nothing is to go anywhere but into the environment.
  environment.apply({{"PIP_USER", "0"},
                     {"PIP_TARGET", std::nullopt},
                     {"PIP_PREFIX", std::nullopt},
                     {"PIP_ROOT", std::nullopt},
                     {"PIP_REQUIRE_VIRTUALENV", "0"},
                     {"PIP_DISABLE_PIP_VERSION_CHECK", "1"}});
  ask_for_plain_output(environment);
  if (change.manager.kind == Manager::Kind::uv) {
    environment.set("UV_PROJECT_ENVIRONMENT", change.tool.prefix);
    // If the project asks for another Python, uv would delete the environment and make a new one.
    environment.set("UV_PYTHON", change.tool.python);
  } else if (change.manager.kind == Manager::Kind::poetry) {
    environment.set("VIRTUAL_ENV", change.tool.prefix);
  }
  // A manager would write the address of a mirror into the project's lock.
  if (change.manager.kind != Manager::Kind::uv) {
    pass_on(change.tool.mirrors, environment);
    if (may_hold_secret(change.index)) {
      add_index(host, change, environment);
    }
  }
  return environment;
}

} // namespace cuenv
