#include "fix/preview.hpp"

#include "fix/context.hpp"
#include "fix/dependents.hpp"
#include "fix/undo/installed_files.hpp"
#include "host/directories.hpp"
#include "install/dry_run.hpp"
#include "install/dry_run_output.hpp"
#include "install/mirrors.hpp"
#include "plan/strangers_code.hpp"
#include "python/own_builds.hpp"
#include "util/error.hpp"
#include "util/format.hpp"

namespace cuenv {
namespace {

constexpr const char* k_make_own_environment =
    "make an environment of your own with `python3 -m venv .venv`, activate it, install the "
    "project's packages there, and run `cuenv fix` again";

// A Python that the user has built or unpacked in their home is theirs, unless it says otherwise.
bool is_systems(Host& host, const std::string& prefix)
{
  if (host.exists(prefix + "/pyvenv.cfg") || host.exists(prefix + "/conda-meta")) {
    return false;
  }
  const std::string home = home_directory(host);
  return home.empty() || host.real_path(home) == "/" || host.is_same_file(prefix, home)
         || !is_within(host.real_path(prefix), host.real_path(home))
         || !host.glob(prefix, "lib/python*/EXTERNALLY-MANAGED").empty();
}

// A package of the system's may be hidden by one in a virtual environment, and no more than that.
void expect_packages_inside(Host& host, const Python& python, const ChangePackages& change,
                            const std::vector<Difference>& differences)
{
  const auto is_inside = [&](const std::string& path) {
    return is_within(host.real_path(path), host.real_path(python.prefix));
  };
  const auto own_site = std::ranges::find_if(python.path, [&](const std::string& entry) {
    return entry.ends_with("/site-packages") && is_inside(entry);
  });
  for (const Difference& each : differences) {
    const Package* package = python.distribution(each.name);
    if (!package || is_inside(package->record)) {
      continue;
    }
    const bool will_be_hidden =
        python.prefix != python.base_prefix && !contains(change.remove, each.name)
        && std::find(own_site, python.path.end(), dir_name(package->record)) != python.path.end();
    if (!will_be_hidden) {
      throw failure(sformat("{} is installed in {}, outside the environment {}", each.name,
                            dir_name(package->record), python.prefix),
                    "take that directory off Python's path, as with PYTHONNOUSERSITE=1 or by "
                    "unsetting PYTHONPATH, and run `cuenv fix` again");
    }
  }
}

// What is installed is then what was shown, even if a newer release appears meanwhile.
void make_exact(ChangePackages& change, const std::vector<Difference>& differences)
{
  for (std::string& word : change.install) {
    const std::optional<Requirement> asked = Requirement::parse(word);
    const Difference* chosen =
        asked ? find_by(differences, &Difference::name, asked->name()) : nullptr;
    if (chosen && !has(word, "[") && !has(word, "===") && PackageVersion::parse(chosen->to)
        && is_plain_requirement(chosen->to)) {
      word = asked->name() + "==" + chosen->to;
    }
  }
}

std::string describe_break(const Dependency& broken, const std::vector<Difference>& differences)
{
  const std::string& then = find_by(differences, &Difference::name, broken.requirement.name())->to;
  return sformat("{} requires {}, and will have {}", broken.requirer, broken.requirement.text(),
                 then.empty() ? "none" : then);
}

// What of a stranger's an installer's dry run would start, in words; empty if nothing.
std::string strangers_code_in_trial(Host& host, const Intent& intent, const ChangePackages& change)
{
  if (change.manager.kind != Manager::Kind::none) {
    return sformat("{} may run the code of the project in {}", change.manager.program(),
                   change.manager.directory);
  }
  if (const std::string settings = uv_settings_of_project(host);
      change.tool.kind == PackageTool::Kind::uv && !settings.empty()) {
    return sformat("{} can have uv build any package", settings);
  }
  return change.tool.kind == PackageTool::Kind::conda || may_run_python(host, intent)
             ? ""
             : sformat("that runs the Python in {}, which is not active", change.tool.prefix);
}

Forecast try_change(Host& host, const Diagnosis& diagnosis, ChangePackages& change,
                    bool is_confirmed)
{
  expect_own_environment(host, change.tool.prefix);
  const Intent& intent = diagnosis.plan.intent;
  const bool is_trusted = is_confirmed || is_project_allowed(host, intent);
  const std::string obstacle = is_trusted ? "" : strangers_code_in_trial(host, intent, change);
  const Trial trial = is_trusted         ? Trial::full
                      : obstacle.empty() ? Trial::without_building
                                         : Trial::none;
  Forecast forecast = preview(host, intent.inherited, change, trial);
  forecast.obstacle += obstacle;
  // A lock has packages that a plain sync leaves out, and no sync takes them out for their version.
  const auto is_covered = [&](const std::string& word) {
    return find_by(forecast.differences, &Difference::name, package_in(word)) != nullptr;
  };
  if (change.manager.kind != Manager::Kind::none && change.is_locked
      && change.tool.kind != PackageTool::Kind::conda
      && (std::ranges::none_of(change.install, is_covered) && !change.install.empty())) {
    change.manager = {};
    forecast = preview(host, intent.inherited, change, trial);
  }
  if (change.tool.kind != PackageTool::Kind::conda && diagnosis.evidence.python) {
    expect_packages_inside(host, *diagnosis.evidence.python, change, forecast.differences);
    if (change.manager.kind == Manager::Kind::none) {
      make_exact(change, forecast.differences);
    }
  }
  return forecast;
}

// Those that the forecast replaces, and that only an index can show to be the user's own.
Inventory compiled_by_pip(Host& host, const Diagnosis& diagnosis, const ChangePackages& change,
                          const Forecast& forecast)
{
  const std::optional<Python>& python = diagnosis.evidence.python;
  Inventory builds;
  if (!python || change.tool.kind == PackageTool::Kind::conda || !forecast.obstacle.empty()) {
    return builds;
  }
  for (const Difference& each : forecast.differences) {
    if (const Package* package = each.from.empty() ? nullptr : python->distribution(each.name);
        package && may_be_compiled_here(host, *package) && own_source_of(host, *package).empty()
        && !has_published_wheel(host, diagnosis.plan.intent.inherited, change, *package)) {
      builds[each.name] = as_compiled_here(*package);
    }
  }
  return builds;
}

// Adds what a change to an environment would cost its owner.
void add_change(Host& host, const std::string& prefix, const Forecast& forecast,
                PreviewedPlan& plan)
{
  const Inventory own_builds = own_builds_of(host, prefix);
  PackageNames replaced;
  for (const Difference& each : forecast.differences) {
    // conda writes over a wheel of the same name, and pip over a package of conda's.
    const auto* own = find_where(own_builds, [&](const auto& build) {
      return package_of(build.first) == package_of(each.name);
    });
    if (own && each.to != sformat("{}{}", k_from_address, own->second)) {
      plan.own_builds.insert(*own);
    } else if (!each.from.empty()) {
      replaced.insert(each.name);
    }
  }
  append(plan.differences, forecast.differences);
  append(plan.edited_files, replaced.empty() ? Strings() : edited_files_of(host, prefix, replaced));
  plan.is_exact = plan.is_exact && forecast.is_exact;
  plan.obstacle = plan.obstacle.empty() ? forecast.obstacle : plan.obstacle;
  if (plan.installed.try_emplace(prefix, inventory_of(host, prefix)).second) {
    append(plan.jobs, jobs_using(host, prefix));
  }
}

} // namespace

void expect_own_environment(Host& host, const std::string& prefix)
{
  if (prefix.empty() || is_systems(host, prefix)) {
    throw failure(sformat("the Python in {} is the system's, which cuenv never changes",
                          prefix.empty() ? "use" : prefix),
                  k_make_own_environment);
  }
  Strings directories = host.glob(prefix, "lib/python*/site-packages");
  directories.push_back(prefix);
  for (const std::string& directory : directories) {
    if (host.journal().target(directory).owner != geteuid()
        || access(directory.c_str(), W_OK) != 0) {
      throw failure(
          sformat("{} is read-only or belongs to another user", directory),
          sformat("send its owner what `cuenv check` says, or {}", k_make_own_environment));
    }
    if (!is_within(host.real_path(directory), host.real_path(prefix))) {
      throw failure(
          sformat("{} leads out of its environment, so a fix could not be undone", directory),
          "run the commands that `cuenv check` names by hand");
    }
  }
}

bool PreviewedPlan::does_the_same_as(const PreviewedPlan& other) const
{
  return Fix{actions}.text() == Fix{other.actions}.text() && differences == other.differences
         && edited_files == other.edited_files && own_builds == other.own_builds;
}

PreviewedPlan preview_plan(Host& host, const Diagnosis& diagnosis, FixPlan steps, bool is_confirmed)
{
  PreviewedPlan plan{std::move(steps)};
  std::vector<SetProfileKey> settings;
  for (Action& action : plan.actions) {
    if (const auto* setting = std::get_if<SetProfileKey>(&action)) {
      settings.push_back(*setting);
    } else if (auto* change = std::get_if<ChangePackages>(&action)) {
      const Forecast forecast = try_change(host, diagnosis, *change, is_confirmed);
      plan.own_builds.merge(compiled_by_pip(host, diagnosis, *change, forecast));
      add_change(host, host.real_path(change->tool.prefix), forecast, plan);
    } else if (const auto* stack = std::get_if<ClearExecutableStack>(&action)) {
      const std::string prefix = environment_holding(diagnosis.evidence, host, stack->library);
      expect_own_environment(host, prefix);
      add_change(host, host.real_path(prefix), {.is_exact = true}, plan);
    }
  }
  if (!settings.empty()) {
    plan.profile_edit = with_settings(host, diagnosis.plan.intent, settings);
  }
  const FixContext context =
      FixContext::whole(host, diagnosis.plan.intent, diagnosis.plan.selection, diagnosis.evidence);
  for (const Dependency& each : requirements_broken_by(context, plan.differences)) {
    append_unique(plan.broken, describe_break(each, plan.differences));
  }
  plan.built_on = packages_built_on(host, context, plan.differences);
  return plan;
}

bool is_outdated(const Host& host, const Diagnosis& diagnosis, const PreviewedPlan& plan)
{
  Host now = host.anew();
  const std::optional<Project>& project = diagnosis.plan.intent.project;
  const auto has_other_packages = [&](const auto& each) {
    return inventory_of(now, each.first) != each.second;
  };
  return (project && Project::at(now, project->directory)->files != project->files)
         || (plan.profile_edit
             && now.read_file(plan.profile_edit->path) != plan.profile_edit->before)
         || std::ranges::any_of(plan.installed, has_other_packages);
}

std::string environment_holding(const Evidence& evidence, Host& host, const std::string& path)
{
  if (evidence.python && is_within(path, host.real_path(evidence.python->prefix))) {
    return evidence.python->prefix;
  }
  std::string prefix = conda_prefix_of(host, path);
  if (prefix.empty()) {
    throw failure(sformat("{} lies in no environment, so a change to it could not be undone", path),
                  "run the command that `cuenv check` names by hand");
  }
  return prefix;
}

} // namespace cuenv
