#include "commands/install.hpp"

#include "catalog/libraries.hpp"
#include "catalog/releases.hpp"
#include "commands/install_compilers.hpp"
#include "commands/install_machines.hpp"
#include "fix/build_choice.hpp"
#include "install/caches.hpp"
#include "plan/strangers_code.hpp"
#include "toolchain/store.hpp"
#include "util/error.hpp"
#include "util/format.hpp"
#include "util/write.hpp"

namespace cuenv {
namespace {

using Origin = Package::Source;

constexpr const char* k_get_wheel_installer =
    "put uv or pip on PATH (`python3 -m venv .venv` brings pip)";
constexpr const char* k_get_conda =
    "put micromamba, mamba or conda on PATH (micromamba is one file and needs no root)";

// What keeps a toolchain from being whole; empty if it is.
std::string flaw_of(Host& host, const Toolchain& toolchain, const Pin& pin)
{
  Strings lacking = toolchain.lacks(host, pin.needed);
  // With no framework to say what it needs, a toolchain has to have what any of them would.
  for (const char* stem :
       {"libcudart", "libcublas", "libcufft", "libcurand", "libcusolver", "libcusparse"}) {
    const auto is_it = [&](const auto& file) { return library_stem(file.first) == stem; };
    if (pin.needed.empty() && std::ranges::none_of(toolchain.cuda.libraries, is_it)) {
      lacking.emplace_back(stem);
    }
  }
  if (toolchain.cudnn) {
    append(lacking, toolchain.lacks(host, required_sub_libraries(toolchain.cudnn->version[0])));
  }
  if (pin.wants_cudnn()
      && (!toolchain.cudnn
          || (toolchain.cudnn->version.size() >= 2
              && toolchain.cudnn->version < pin.least_cudnn))) {
    lacking.emplace_back("a cuDNN that fits");
  }
  if (const std::optional<DamagedFile> damaged = toolchain.find_damage(host)) {
    return base_name(damaged->path) + " is damaged";
  }
  return lacking.empty() ? "" : "it lacks " + summarize(lacking, 4);
}

// A lock that the profile has outgrown is not reproduced.
const LockEntry* lock_to_follow(const Evidence& evidence)
{
  const auto admits = [](const std::optional<VersionSpec>& spec, const std::string& version) {
    return !spec || spec->admits_some(Version::parse(version).first(2));
  };
  const bool fits = evidence.lock.entry
                    && admits(evidence.selection.pin.cuda, evidence.lock.entry->cuda)
                    && (!evidence.selection.pin.cudnn
                        || (!evidence.lock.entry->cudnn.empty()
                            && admits(evidence.selection.pin.cudnn, evidence.lock.entry->cudnn)));
  return fits ? &*evidence.lock.entry : nullptr;
}

Recipe recipe_for_pin(const Pin& pin, const std::string& from, const Installers& installers)
{
  if (pin.needs_compiler) {
    expect_source_of_compiler(pin, from);
  }
  const std::vector<Version> on_pypi =
      from == "conda" ? std::vector<Version>() : releases_for(pin, Origin::pypi);
  const std::vector<Version> on_conda =
      from == "pypi" ? std::vector<Version>() : releases_for(pin, Origin::conda);
  if (on_pypi.empty() && on_conda.empty()) {
    throw failure(
        sformat("{} {} with the libraries that are needed",
                from.empty() ? "neither PyPI nor conda-forge has" : from + " has no",
                pin.describe()),
        "PyPI has CUDA from 11.8 on and conda-forge from 9.2 on: choose with --from, change the "
        "pin, or install NVIDIA's runfile in your home with --toolkitpath and set cuda_root");
  }
  const bool can_use_pypi = !on_pypi.empty() && installers.has_wheels();
  const bool can_use_conda = !on_conda.empty() && installers.has_conda();
  if (!can_use_pypi && !can_use_conda) {
    Strings options{on_pypi.empty() ? "" : k_get_wheel_installer,
                    on_conda.empty() ? "" : k_get_conda};
    std::erase(options, "");
    throw failure(sformat("there is no installer on PATH that can fetch {}", pin.describe()),
                  join(options, ", or "));
  }
  const bool is_conda_nearer = can_use_conda && can_use_pypi && on_conda[0] == pin.preferred_cuda
                               && on_pypi[0] != on_conda[0];
  return can_use_pypi && !is_conda_nearer ? recipe_for(pin, on_pypi[0], Origin::pypi)
                                          : recipe_for(pin, on_conda[0], Origin::conda);
}

Recipe recipe_for_lock(const Evidence& evidence, const LockEntry& entry, const std::string& from,
                       const Installers& installers)
{
  // The other source may have the same builds. The result is held against the lock either way.
  Pin pin{.cuda = VersionSpec::starting_with(Version::parse(entry.cuda).first(2))};
  if (const Version cudnn = Version::parse(entry.cudnn)) {
    pin.cudnn = VersionSpec::starting_with(cudnn);
  }
  const std::optional<Recipe> recipe = recipe_for(entry);
  if (!recipe || (!from.empty() && (from == "conda") == recipe->conda.empty())) {
    return recipe_for_pin(pin, from, installers);
  }
  const bool lacks_conda = !recipe->conda.empty() && !installers.has_conda();
  if (lacks_conda || (recipe->conda.empty() && !installers.has_wheels())) {
    throw failure(
        sformat("{} names packages that no installer on PATH can fetch", evidence.lock.path),
        lacks_conda ? k_get_conda : k_get_wheel_installer);
  }
  return *recipe;
}

void hold_against_lock(Host& host, const LockEntry& locked, const Toolchain& toolchain,
                       const FileMap& checksums)
{
  Strings drift = locked.drift_of(host, toolchain);
  for (const Package& found : LockEntry::of(host, toolchain).packages) {
    const Package* package = find_package(locked.packages, found.name);
    const std::string checksum =
        checksums.contains(found.name) ? checksums.at(found.name) : found.sha256;
    if (package && package->source == found.source && !checksum.empty() && !package->sha256.empty()
        && checksum != package->sha256) {
      drift.push_back(
          sformat("{}: locked SHA-256 {}, fetched {}", found.name, package->sha256, checksum));
    }
  }
  if (!drift.empty()) {
    throw failure("what was fetched differs from cuenv.lock, so it was not kept\n  "
                      + join(drift, "\n  "),
                  "use the source that the lock was made from, or delete cuenv.lock, install, and "
                  "lock again");
  }
}

// The evidence has to have a toolchain.
bool has_libraries(Host& host, const Evidence& evidence)
{
  const Toolchain* toolchain = evidence.toolchain();
  const Tools& tools = toolchain->tools;
  const bool could_gain_tools = !evidence.profile.compiler
                                && toolchain->cuda.source >= Source::store
                                && toolchain->cuda.version[0] >= 11
                                && (!tools.programs.contains("ptxas") || tools.libdevice.empty());
  if (const LockEntry* locked = lock_to_follow(evidence)) {
    const auto is_compiler = [](const Package& package) { return has(package.name, "cuda-nvcc"); };
    return locked->drift_of(host, *toolchain).empty()
           && !(could_gain_tools && std::ranges::any_of(locked->packages, is_compiler));
  }
  const auto compiles = [](const Framework& framework) {
    return framework.compiler != Framework::Compiler::unused;
  };
  return flaw_of(host, *toolchain, evidence.selection.pin).empty()
         && !(could_gain_tools && std::ranges::any_of(evidence.frameworks, compiles));
}

// The command's own libraries stay, and so do locked ones. Any others give way to a toolchain that
// has a compiler of its own.
bool borrows_compiler(const Evidence& evidence)
{
  return evidence.toolchain()->cuda.source <= Source::environment || lock_to_follow(evidence);
}

// A toolchain of the libraries' own release, for the sake of its compiler.
void plan_compiler(const Evidence& evidence, const std::string& from, Provision& provision)
{
  const Version release = evidence.toolchain()->cuda.version.first(2);
  const LockedCompiler* locked = provision.locked_compiler;
  provision.locked = nullptr;
  Recipe& recipe = provision.recipe;
  recipe = {.cuda = release};
  if (locked) {
    add_compiler(*locked, recipe);
  }
  const Installers& installers = provision.installers;
  const bool is_condas = !recipe.conda.empty();
  if (!recipe.has_compiler || !(is_condas ? installers.has_conda() : installers.has_wheels())
      || (!from.empty() && (from == "conda") != is_condas)) {
    recipe = recipe_for_pin({.cuda = VersionSpec::starting_with(release),
                             .needs_compiler = true,
                             .locked = evidence.lock.entry},
                            from, installers);
  }
}

// Returns its path in the store.
std::string carry_out(Host& host, const Provision& provision, const Choice& choice,
                      const std::function<void(const std::string&)>& report)
{
  sweep_store(host);
  const TemporaryTree work(make_staging_directory(host));
  const int64_t started_ns = stamp_now(work.path()).changed_ns;
  const FileMap checksums = run_installers(host, provision.recipe, provision.installers,
                                           work.path(), choice.intent.inherited);
  for (const CacheGrowth& growth : growth_of_caches(host, provision.recipe, provision.installers,
                                                    choice.intent.inherited, started_ns)) {
    report(growth.describe());
  }

  const std::string staged = work.path() + "/root"; // new, so the host remembers nothing of it
  if (provision.wanted == Wanted::host_compiler) {
    return commit_host_compiler(host, staged);
  }
  const Pin asked = provision.wanted == Wanted::toolchain ? choice.selection.pin : Pin();
  Pin pin{.cuda = VersionSpec::starting_with(provision.recipe.cuda),
          .cuda_root = staged,
          .needed = asked.needed};
  if (asked.cudnn_root.empty()) {
    pin.cudnn = asked.cudnn;
  } else {
    std::erase_if(pin.needed, is_cudnn);
  }

  const Selection selection = select_toolchain(host, pin, {host.environment()});
  std::string flaw = selection.toolchain ? flaw_of(host, *selection.toolchain, pin)
                                         : "it holds no " + selection.shortfall->describe();
  if (selection.toolchain && pin.cudnn && flaw.empty()
      && !is_within(selection.toolchain->cudnn->root, staged)) {
    flaw = "it lacks a cuDNN that fits";
  }
  if (!selection.toolchain || (!flaw.empty() && !provision.locked)) {
    throw failure(
        sformat("what was fetched is not a whole toolchain, so it was not kept: {}", flaw),
        "clear the installer's cache and try again, or try the other of --from pypi and --from "
        "conda");
  }
  const Toolchain& toolchain = *selection.toolchain;
  if (provision.locked) {
    hold_against_lock(host, *provision.locked, toolchain, checksums);
  }
  if (provision.recipe.has_compiler) {
    expect_compiler(host, toolchain, provision.locked_compiler);
  }
  const bool has_own_cudnn = toolchain.cudnn && is_within(toolchain.cudnn->root, staged);
  return commit_to_store(host, staged,
                         sformat("cuda-{}{}{}-{}", toolchain.cuda.version.text(),
                                 provision.recipe.has_compiler ? "-nvcc" : "",
                                 has_own_cudnn ? "-cudnn-" + toolchain.cudnn->version.text() : "",
                                 provision.recipe.conda.empty() ? "pypi" : "conda"),
                         checksums);
}

} // namespace

Wanted what_is_wanted(Host& host, const Choice& choice)
{
  const Evidence& evidence = choice.evidence;
  const Toolchain* toolchain = evidence.toolchain();
  if (!toolchain) {
    return Wanted::toolchain;
  }
  const bool wants_other_cudnn =
      evidence.profile.compiler && toolchain->lacks_cudnn_header && evidence.can_replace_cudnn();
  const bool is_whole =
      has_libraries(host, evidence) && !wants_other_cudnn && !is_unfit_for_named_machines(choice);
  // A named root gets its compiler even if it lacks a library, which no install could add.
  const bool is_named = !evidence.selection.pin.cuda_root.empty() && !evidence.selection.shortfall;
  if (!is_whole && !is_named) {
    return Wanted::toolchain;
  }
  if (!has_wanted_compiler(host, evidence)) {
    return borrows_compiler(evidence) ? Wanted::compiler : Wanted::toolchain;
  }
  if (const std::optional<HostCompilers>& compilers = evidence.selection.host_compilers;
      compilers && compilers->needs_another()) {
    return Wanted::host_compiler;
  }
  return is_whole ? Wanted::nothing : Wanted::toolchain;
}

std::string Provision::describe() const
{
  return wanted == Wanted::host_compiler
             ? "a g++ for nvcc"
             : sformat("CUDA {}{}", recipe.cuda.text(), recipe.has_compiler ? " and its nvcc" : "");
}

Findings drift_beyond_install(Host& host, const Choice& choice)
{
  const Evidence& evidence = choice.evidence;
  const LockEntry* locked = lock_to_follow(evidence);
  const Toolchain* toolchain = evidence.toolchain();
  const bool is_fixed = toolchain && toolchain->cuda.source <= Source::environment && locked
                        && !locked->is_held_by(host, toolchain->cuda);
  const bool has_changed_wheels = locked && !evidence.drift.in_wheels.empty();
  return is_fixed || has_changed_wheels ? choice.findings : Findings();
}

Provision plan_provision(Host& host, const Choice& choice, const std::string& from,
                         bool is_confirmed)
{
  const Evidence& evidence = choice.evidence;
  const Intent& intent = choice.intent;
  const bool is_allowed = is_confirmed || is_project_allowed(host, intent);
  const Environment environment =
      is_allowed ? intent.environment : users_own_environment(intent, intent.environment);
  const Python* python = intent.target.python && (is_allowed || may_run_python(host, intent))
                             ? &*intent.target.python
                             : nullptr;
  Provision provision{.wanted = what_is_wanted(host, choice),
                      .installers = Installers::find(host, environment, python, is_allowed),
                      .locked = lock_to_follow(evidence)};
  if (evidence.profile.compiler && provision.locked && provision.locked->compiler) {
    provision.locked_compiler = &*provision.locked->compiler;
  }
  if (provision.wanted == Wanted::compiler) {
    plan_compiler(evidence, from, provision);
    return provision;
  }
  if (provision.wanted == Wanted::host_compiler) {
    provision.recipe =
        plan_host_compiler(host, evidence.selection.host_compilers->limits, provision.installers);
    return provision;
  }
  Pin pin = evidence.selection.pin;
  if (!pin.cuda_root.empty()
      || (!pin.cudnn_root.empty()
          && evidence.selection.is_short_of(Installation::Product::cudnn))) {
    // Only a cuDNN from elsewhere can complete a named root.
    const std::vector<const Installation*> named =
        Discovery(host, {}).at(pin.cuda_root, Source::profile);
    if (!evidence.selection.is_short_of(Installation::Product::cudnn) || !pin.cudnn_root.empty()
        || named.empty()) {
      throw bad_input(
          sformat("profile {} names its own root, so an installed toolchain would not be used",
                  evidence.profile.name),
          sformat("remove cuda_root and cudnn_root from {}", evidence.profile.file));
    }
    pin.cuda = VersionSpec::starting_with(series_of(named[0]->version));
  }
  if (!pin.wants_cuda() && !provision.locked) {
    throw bad_input(
        sformat(
            "there is nothing to install: profile {} pins no CUDA, and no framework asks for one",
            evidence.profile.name),
        "name a profile, as in `cuenv install cuda124`, or install a framework first");
  }
  Machine machine;
  if (choice.intent.machine) {
    machine = choice.intent.machine->machine;
  } else if (evidence.profile.gpu != GpuMode::off) {
    machine = see_machine(host, environment, evidence.profile.smoke_timeout);
  }
  suit_pin_to(machine, pin);
  Recipe& recipe = provision.recipe;
  recipe = provision.locked
               ? recipe_for_lock(evidence, *provision.locked, from, provision.installers)
               : recipe_for_pin(pin, from, provision.installers);
  if (provision.locked_compiler && !provision.locked->is_from_environment && from.empty()) {
    add_compiler(*provision.locked_compiler, recipe);
  }
  const std::string misfit = misfit_on(machine, pin, recipe);
  if (!machine.name.empty() && (!misfit.empty() || !runs_on({.cudas = {recipe.cuda}}, machine))) {
    throw failure(
        sformat("no toolchain that profile {} admits runs on {}{}", evidence.profile.name,
                join(machine.names(), " and "), misfit.empty() ? "" : ": " + misfit),
        sformat("`cuenv fix` with the same --for looks for a build that does; or widen the pin, or "
                "give {}",
                machine.names().size() == 1 ? "this machine a profile of its own"
                                            : "these machines a profile each"));
  }
  if (!misfit.empty()) {
    provision.warnings.push_back(misfit + "; `cuenv fix` looks for a build that does");
  }
  if (!recipe.wheels.empty() && !provision.installers.has_wheels()) {
    recipe.wheels.clear();
    provision.warnings.push_back(sformat(
        "this toolchain will have no ptxas, which comes as a wheel: {}", k_get_wheel_installer));
  } else if (recipe.cuda[0] < 11) {
    provision.warnings.push_back(
        sformat("no source has a ptxas for CUDA {}; XLA will leave compiling to the driver",
                recipe.cuda.text()));
  }
  return provision;
}

void install_all_that_is_wanted(const Host& world, const LaunchRequest& request,
                                const InstallOptions& options)
{
  for (const Wanted step : {Wanted::toolchain, Wanted::compiler, Wanted::host_compiler}) {
    Host host = world.anew();
    const Choice choice = choose_toolchain(host, request);
    if (what_is_wanted(host, choice) != step) {
      continue;
    }
    const Provision provision = plan_provision(host, choice, request.source, options.is_confirmed);
    for (const std::string& warning : provision.warnings) {
      options.report("warning: " + warning);
    }
    options.report(sformat("installing {} for profile {} into {}", provision.describe(),
                           choice.evidence.profile.name, store_directory(host)));
    options.on_installed(carry_out(host, provision, choice, options.report), step);
  }
}

} // namespace cuenv
