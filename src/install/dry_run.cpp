#include "install/dry_run.hpp"

#include "install/driver.hpp"
#include "install/dry_run_output.hpp"
#include "util/error.hpp"
#include "util/format.hpp"
#include "version/requirement.hpp"

namespace cuenv {
namespace {

constexpr int k_longest_preview_seconds = 3600; // pip downloads each wheel to plan
constexpr size_t k_lines_of_complaint = 12;

std::string last_lines_of(const Exit& exit)
{
  Strings lines = words(exit.output, "\r\n");
  lines.erase(lines.begin(),
              lines.end() - static_cast<ptrdiff_t>(std::min(lines.size(), k_lines_of_complaint)));
  return "\n    " + join(lines, "\n    ");
}

Exit try_command(Host& host, const Environment& environment, const PackageCommand& command,
                 Trial trial)
{
  Strings argv = command.argv;
  if (command.preview == Preview::conda) {
    argv.emplace_back("--json");
  } else if (trial != Trial::full) {
    argv.emplace_back("--only-binary=:all:");
  }
  if (command.preview == Preview::uv && trial == Trial::without_building) {
    argv.emplace_back(k_uv_outside_project);
  }
  argv.emplace_back("--dry-run");
  Exit exit = ask_installer(host, argv, environment, k_longest_preview_seconds);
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

void add_as_asked(const Strings& requirements, const std::string& kind, Inventory& outcome)
{
  for (const std::string& word : requirements) {
    const std::string limits = word.substr(std::min(word.find_first_of("<>=!~"), word.size()));
    const std::string version =
        limits.starts_with("==") ? replace_all(trim(limits, "="), "=", " ") : limits;
    outcome.try_emplace(kind + (kind.empty() ? package_in(word) : name_in(word)),
                        version.empty() ? "any release" : version);
  }
}

} // namespace

Forecast preview(Host& host, const Environment& environment, const ChangePackages& change,
                 Trial trial)
{
  for (const PackageCommand& command : change.commands()) {
    locate_installer(host, environment, command.argv);
  }
  const std::string kind = change.tool.kind == PackageTool::Kind::conda ? "conda:" : "";
  Inventory outcome;
  for (const std::string& name : change.remove) {
    outcome[kind + name] = "";
  }
  Forecast forecast;
  const std::vector<PackageCommand> commands =
      filtered(adds_with_uv(change) ? change.bare_commands() : change.commands(),
               [](const PackageCommand& each) { return each.preview != Preview::none; });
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

} // namespace cuenv
