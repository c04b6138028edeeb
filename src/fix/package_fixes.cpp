#include "fix/package_fixes.hpp"

#include "catalog/builds.hpp"
#include "fix/toolchain_fixes.hpp"
#include "util/addresses.hpp"
#include "util/format.hpp"

namespace cuenv {
namespace {

using InstallerKind = PackageTool::Kind;

std::string release_of(const Package& package)
{
  return package.name + "==" + package.version;
}

Strings words_of(const ChangePackages& change)
{
  Strings all = change.remove;
  append(all, change.reinstall);
  append(all, change.install);
  return all;
}

bool is_own_build(const FixContext& context, const std::string& name)
{
  const auto origin = context.origins.find(name);
  return installed_distribution(context.evidence, name) && origin != context.origins.end()
         && !origin->second.own_source.empty();
}

// By who installed what is to change, else by who installed most of the others.
PackageTool wheel_tool(const FixContext& context, const ChangePackages& change)
{
  const Evidence& evidence = context.evidence;
  if (context.wheel_tools.empty()) {
    return {.program = {evidence.python ? evidence.python->executable : "python", "-m", "pip"}};
  }
  const auto votes_for = [&](const char* installer) {
    const auto is_its = [&](const auto& entry) { return entry.second.installer == installer; };
    const auto is_named_and_its = [&](const std::string& word) {
      const auto found = context.origins.find(package_in(word));
      return found != context.origins.end() && is_its(*found);
    };
    return std::pair(std::ranges::count_if(words_of(change), is_named_and_its),
                     std::ranges::count_if(context.origins, is_its));
  };
  const bool wants_uv = votes_for("uv") == votes_for("pip") ? evidence.python->is_made_by_uv
                                                            : votes_for("uv") > votes_for("pip");
  return context.wheel_tools.at(wants_uv ? InstallerKind::uv : InstallerKind::pip);
}

bool is_in_lock(const ManagedProject& project, const std::string& text)
{
  const std::optional<Requirement> wanted = Requirement::parse(text);
  const auto [first, last] = project.locked.equal_range(package_in(text));
  return std::any_of(first, last, [&](const auto& entry) {
    return !wanted || wanted->admits(entry.second) == true;
  });
}

// No manager has a command that takes only some packages from another index.
Fix by_editing_manifest(const ChangePackages& change)
{
  const Manager& manager = change.manager;
  std::string lines;
  switch (manager.kind) {
  case Manager::Kind::poetry:
    lines =
        sformat("[[tool.poetry.source]]\nname = \"pytorch\"\nurl = {}\npriority = \"explicit\"\n"
                "[tool.poetry.dependencies]",
                toml_string(change.index));
    break;
  case Manager::Kind::pixi:
    lines = manager.manifest.ends_with("/pixi.toml") ? "[pypi-dependencies]"
                                                     : "[tool.pixi.pypi-dependencies]";
    break;
  default:
    lines = sformat("[[tool.uv.index]]\nname = \"pytorch\"\nurl = {}\nexplicit = true\n"
                    "[tool.uv.sources]",
                    toml_string(change.index));
  }
  for (const std::string& requirement : change.install) {
    const std::string name = name_in(requirement);
    const std::string version = toml_string(requirement.substr(name.size()));
    if (!has(requirement, "+cu")) {
      continue;
    }
    lines += manager.kind == Manager::Kind::uv ? sformat("\n{} = {{ index = \"pytorch\" }}", name)
             : manager.kind == Manager::Kind::poetry
                 ? sformat("\n{} = {{ version = {}, source = \"pytorch\" }}", name, version)
                 : sformat("\n{} = {{ version = {}, index = {} }}", name, version,
                           toml_string(change.index));
  }
  const char* gaps =
      may_hold_secret(change.index) ? ", with what CUENV_TORCH_INDEX has in place of ***" : "";
  return Fix::by_hand(Manual::project,
                      sformat("put these lines in {}{}:\n{}\n", manager.manifest, gaps, lines))
      .then(change)
      .noting("or take a build from PyPI with `cuenv fix --from pypi`");
}

Fix under_manager(const ManagedProject& project, ChangePackages change)
{
  const Strings named = words_of(change);
  if (const std::string* word = find_where(named, std::not_fn(is_plain_requirement))) {
    return Fix::by_hand(
        Manual::diagnosis,
        sformat("look at the package whose record says {}, which is no plain name and version",
                toml_string(*word)));
  }
  change.manager = project.manager;
  change.is_locked = std::ranges::all_of(
      change.install, [&](const std::string& each) { return is_in_lock(project, each); });
  change.undeclare = filtered(
      change.remove, [&](const std::string& name) { return contains(project.declared, name); });
  if (change.manager.kind != Manager::Kind::none && !change.index.empty() && !change.is_locked) {
    return by_editing_manifest(change);
  }
  const bool lacks_mirror =
      change.manager.kind == Manager::Kind::none && change.tool.mirrors.has_unnamed_secret();
  return Fix::by(std::move(change))
      .noting(lacks_mirror ? "pip's mirror is left out, since its address may hold a secret, and "
                             "`cuenv fix` passes it on"
                           : "");
}

// Taking out one of two distributions that own a file takes the other's file too.
void restore_shared_files(const Evidence& evidence, ChangePackages& change)
{
  const auto is_removed = [&](const SharedFile::Claim& claim) {
    return contains(change.remove, claim.package.name);
  };
  for (const SharedFile& file : evidence.shared_files) {
    for (const SharedFile::Claim& claim : file.claims) {
      if (std::ranges::any_of(file.claims, is_removed)
          && stays(evidence, claim.package.name, change)) {
        append_unique(change.reinstall, release_of(claim.package));
      }
    }
  }
}

// Moves what concerns conda's packages from `change` to a change of its own.
ChangePackages take_condas_part(const FixContext& context, ChangePackages& change)
{
  ChangePackages part;
  const auto move_from = [&](Strings& wheels, Strings& condas) {
    std::erase_if(wheels, [&](const std::string& word) {
      const std::string name = package_in(word);
      const CondaEnvironment* conda = conda_of(context, name);
      const std::optional<Requirement> requirement = Requirement::parse(word);
      if (conda && requirement) {
        condas.push_back(conda->records.distributions.at(name).name + requirement->limits());
      }
      return conda && requirement;
    });
  };
  move_from(change.remove, part.remove);
  move_from(change.install, part.install);
  return part;
}

// The version of a build from PyTorch's index ends in the name of its folder there.
std::string index_of(const FixContext& context, const Package& package)
{
  const std::string_view variant = after(package.version, "+");
  const bool is_from_there = is_on_torch_index(package.name) && is_word(variant, "")
                             && (variant.starts_with("cu") || variant == "cpu");
  return is_from_there && !context.torch_index.empty()
             ? sformat("{}/{}", context.torch_index, variant)
             : "";
}

Fix by_reinstalling(const CondaEnvironment& conda, const Package& package, Harm harm)
{
  return by_changing(conda, {.reinstall = {release_of(package) + "=" + package.build},
                             .skips_cache = harm == Harm::damaged});
}

} // namespace

const CondaEnvironment* conda_of(const FixContext& context, const std::string& distribution)
{
  const Package* package = installed_distribution(context.evidence, distribution);
  const auto origin = context.origins.find(distribution);
  const bool is_wheel =
      origin != context.origins.end() && is_one_of(origin->second.installer, {"pip", "uv"});
  return find_where(context.condas, [&](const CondaEnvironment& conda) {
    return package && !is_wheel && conda.is_pythons
           && conda.records.distributions.contains(distribution);
  });
}

const CondaEnvironment* conda_holding(const FixContext& context, const std::string& real_path)
{
  return find_where(context.condas, [&](const CondaEnvironment& each) {
    return each.records.owner_of(real_path) != nullptr;
  });
}

bool stays(const Evidence& evidence, const std::string& name, const ChangePackages& change)
{
  const Package* package = installed_distribution(evidence, name);
  return package && !contains(change.remove, name)
         && std::ranges::none_of(change.install, [&](const std::string& text) {
              const std::optional<Requirement> wanted = Requirement::parse(text);
              // An extra can bring a framework's build for another CUDA.
              return wanted && wanted->name() == name
                     && (wanted->admits(package->version) == false || has(text, "["));
            });
}

Fix by_changing(const FixContext& context, ChangePackages change)
{
  const Evidence& evidence = context.evidence;
  restore_shared_files(evidence, change);
  const ChangePackages in_conda = take_condas_part(context, change);
  Fix fix = in_conda.is_empty() ? Fix() : by_changing(context.condas[0], in_conda);
  for (const std::string& word : words_of(change)) {
    if (const std::string name = package_in(word);
        is_own_build(context, name)
        && (installed_distribution(evidence, name)->version.empty()
            || !stays(evidence, name, change))) {
      fix = fix.noting(sformat("that replaces your own build of {}", name));
    }
  }
  if (!change.is_empty()) {
    change.tool = wheel_tool(context, change);
    fix = fix.then(under_manager(context.project, std::move(change)));
  }
  return fix;
}

Fix by_changing(const CondaEnvironment& conda, ChangePackages change)
{
  change.tool = conda.tool;
  return under_manager(conda.project, std::move(change));
}

Fix by_reinstalling(const FixContext& context, const Package& package, Harm harm)
{
  if (const CondaEnvironment* conda = conda_of(context, package.name)) {
    return by_reinstalling(*conda, conda->records.distributions.at(package.name), harm);
  }
  // A build from an index would take the place of the user's own.
  const GpuPackage* known = context.evidence.package_named(package.name);
  if (known && !known->source_tree.empty()) {
    const ChangePackages build{.reinstall = {"--no-build-isolation", "-e", known->source_tree},
                               .tool = wheel_tool(context, {.reinstall = {package.name}})};
    return Fix::by_hand(Manual::build, "build it again: " + Fix::by(build).text());
  }
  const std::string index = index_of(context, package);
  if ((known && known->is_from_conda) || is_own_build(context, package.name)) {
    return Fix::by_hand(Manual::build, sformat("install {} {} again, from where it came",
                                               package.name, package.version));
  }
  return by_changing(
      context,
      {.reinstall = {release_of(package)}, .index = index, .skips_cache = harm == Harm::damaged});
}

Fix by_restoring(const FixContext& context, const std::string& real_path, Harm harm)
{
  if (const Package* owner = owner_of(context.evidence, real_path)) {
    return by_reinstalling(context, *owner, harm);
  }
  const Toolchain* toolchain = context.evidence.toolchain();
  if (toolchain && toolchain->part_for(base_name(real_path)).source == Source::store
      && is_within(real_path, toolchain->part_for(base_name(real_path)).root)) {
    return by_installing_toolchain(context);
  }
  if (const CondaEnvironment* conda = conda_holding(context, real_path)) {
    return by_reinstalling(*conda, *conda->records.owner_of(real_path), harm);
  }
  return Fix::by_hand(Manual::system, sformat("install the package that holds {} again", real_path))
      .noting("or copy it with `cp -a`, which keeps links");
}

} // namespace cuenv
