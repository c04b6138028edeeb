#include "judge/fixes.hpp"

#include "catalog/libraries.hpp"
#include "catalog/releases.hpp"
#include "judge/blame.hpp"
#include "toolchain/recipe.hpp"
#include "util/format.hpp"

#include <algorithm>

namespace cuenv {
namespace {

Fix by_running_install(const Evidence& evidence)
{
  const Supplies& supplies = evidence.supplies;
  if (supplies.extent != Supplies::Extent::nothing) {
    return Fix::by(InstallToolchain{supplies.install_arguments});
  }
  const bool is_default = evidence.is_ambient || evidence.profile.name == "auto";
  return Fix::by(InstallToolchain{is_default ? Strings() : Strings{evidence.profile.name}});
}

// The range of cuDNN for a profile whose own no longer fits; empty if that does.
std::string cudnn_to_pin(const Evidence& evidence, const Version& least)
{
  const std::optional<VersionSpec>& pinned = evidence.profile.cudnn;
  return !pinned || !least || pinned->admits_some(least.first(2))
             ? ""
             : cudnn_range(evidence.machine, least.first(2));
}

// A file that an RPATH or a script leads to goes only with the package that holds it.
Fix by_replacing_owner(const Evidence& evidence, const Role& role, const Object& object)
{
  const Package* owner = owner_of(evidence, object.real_path);
  if (owner && role.cuda && twin_of(owner->name, role.cuda[0]) != owner->name
      && owner->name.starts_with("nvidia-")) {
    return by_matching_wheels(evidence, role, *owner, nullptr);
  }
  const auto is_it = [&](const SharedFile& file) { return file.real_path == object.real_path; };
  if (const std::optional<Fix> alone = std::ranges::any_of(evidence.shared_files, is_it)
                                           ? by_getting_library(evidence, role, object.soname)
                                           : std::nullopt) {
    return *alone;
  }
  return Fix::by_hand(Manual::build,
                      sformat("remove or upgrade the package that holds {}", object.real_path));
}

// The machine's copy loads because the toolchain has none.
Fix by_supplying(const Evidence& evidence, const Simulation& simulation, const Object& object)
{
  const std::string name = simulation.cuda_name_of(object);
  const Role& role = simulation.role_of(object);
  if (evidence.is_ambient) {
    return under_cuenv(evidence, by_installing_toolchain(evidence));
  }
  if (const std::optional<Fix> wheel =
          evidence.runs_on_wheels() ? by_getting_library(evidence, role, name) : std::nullopt) {
    return *wheel;
  }
  const Component* component = component_of(name);
  if (component && component->is_core && !evidence.pinned_file(name)
      && contains(evidence.selection.pin.needed, name)) {
    return by_installing_toolchain(evidence);
  }
  return Fix::by_hand(Manual::project, sformat("set {} to an installation that has {}",
                                               is_cudnn(name) ? "cudnn_root" : "cuda_root", name));
}

} // namespace

Fix by_installing_toolchain(const Evidence& evidence)
{
  const Pin& pin = evidence.selection.pin;
  const bool lacks_cudnn_alone = evidence.selection.is_short_of(Installation::Product::cudnn);
  if (!pin.cuda_root.empty() && !lacks_cudnn_alone && !evidence.lock.entry) {
    return Fix::by_hand(Manual::project, sformat("complete the CUDA in {}", pin.cuda_root))
        .noting("or take cuda_root out of the profile and " + by_running_install(evidence).text());
  }
  if (pin.needs_compiler && !evidence.toolchain()) {
    return by_getting_compiler(evidence);
  }
  if (releases_for(pin, Package::Source::conda).empty()) {
    return Fix::by_hand(
        Manual::system,
        sformat("no source has {} with the libraries that are needed: install NVIDIA's runfile "
                "in your home with --toolkitpath, and set cuda_root",
                pin.describe()));
  }
  return by_running_install(evidence);
}

Fix by_getting_compiler(const Evidence& evidence)
{
  const Toolchain* toolchain = evidence.toolchain();
  Pin pin{.cuda = toolchain ? VersionSpec::starting_with(toolchain->cuda.version.first(2))
                            : evidence.selection.pin.cuda,
          .needs_compiler = true};
  const bool lacks_only_gxx =
      evidence.selection.host_compilers && evidence.selection.host_compilers->needs_another();
  if (!lacks_only_gxx && releases_for(pin, Package::Source::conda).empty()) {
    const std::string release = "CUDA " + pin.cuda->text();
    return Fix::by_hand(Manual::system, sformat("no source has an nvcc for {}: {}", release,
                                                ways_to_old_compiler(release)));
  }
  if (evidence.profile.compiler) {
    return by_running_install(evidence);
  }
  const Fix fix = Fix::by_setting("compiler", true).then(by_running_install(evidence));
  return under_cuenv(evidence,
                     evidence.lock.entry ? fix.then(UpdateLock{evidence.profile.name}) : fix);
}

bool can_be_had(const Evidence& evidence, const Version& series)
{
  return series >= first_on_conda_forge()
         || std::ranges::any_of(evidence.supplies.cudas, [&](const CudaAtHand& each) {
              return each.version.starts_with(series);
            });
}

Fix by_pinning(const Evidence& evidence, const Version& cuda, const Version& cudnn,
               bool brings_cuda)
{
  const Profile& profile = evidence.profile;
  const Version series = series_of(cuda);
  Fix fix;
  const bool selects_another = evidence.toolchain()
                               && !evidence.toolchain()->cuda.version.starts_with(series)
                               && !brings_cuda;
  if (profile.cuda
      && (selects_another || !profile.cuda->admits_some(brings_cuda ? cuda.first(2) : series))) {
    fix = Fix::by_setting("cuda", series.text());
  }
  if (const std::string range = cudnn_to_pin(evidence, cudnn); !range.empty()) {
    fix = fix.then(SetProfileKey{"cudnn", range});
  }
  const auto serves = [&](const CudaAtHand& each) {
    return each.version.starts_with(series)
           && (!cudnn || (each.cudnn[0] == cudnn[0] && each.cudnn >= cudnn.first(2)));
  };
  if (!brings_cuda && evidence.supplies.extent == Supplies::Extent::all
      && std::ranges::none_of(evidence.supplies.cudas, serves)) {
    fix = fix.then(by_running_install(evidence));
  }
  return evidence.lock.entry ? fix.then(UpdateLock{profile.name}) : fix;
}

Fix by_pinning_cudnn(const Evidence& evidence, const std::string& range)
{
  if (!evidence.profile.cudnn_root.empty()) {
    return Fix::by_hand(Manual::project, sformat("set cudnn_root to a cuDNN {}", range));
  }
  const Fix fix = Fix::by_setting("cudnn", range).then(by_running_install(evidence));
  return under_cuenv(evidence,
                     evidence.lock.entry ? fix.then(UpdateLock{evidence.profile.name}) : fix);
}

Fix by_upgrading_driver(const Version& driver)
{
  const std::string wanted =
      driver ? sformat("driver {} or later", driver.text()) : "a newer driver";
  Fix fix = Fix::by_hand(Manual::administrator, "ask the administrator for " + wanted);
  fix.admin_task = "install " + replace_all(wanted, "driver", "NVIDIA driver");
  return fix;
}

Fix by_adding_to_library_path(const Evidence& evidence, const std::string& directory)
{
  Strings entries = evidence.profile.library_path;
  append_unique(entries, directory);
  return under_cuenv(evidence, Fix::by_setting("library_path", entries));
}

Fix by_avoiding(const Evidence& evidence, const Simulation& simulation, const Object& object)
{
  const std::string directory = dir_name(object.path);
  switch (simulation.request_for(object).via) {
  case Via::library_path:
    if (is_toolchains_file(evidence, object)) {
      return Fix::by_hand(Manual::shell,
                          "keep one set of NVIDIA's wheels on Python's path, since this file is "
                          "the toolchain's")
          .noting("or set cuda_root to the set to use");
    }
    if (contains(evidence.profile.library_path, directory)) {
      return Fix::by_hand(Manual::project, sformat("take {} off library_path", directory));
    }
    return Fix::by_hand(Manual::shell, sformat("take {} off LD_LIBRARY_PATH", directory))
        .noting(evidence.is_ambient ? "or start the command with `cuenv run`" : "");
  case Via::preload:
    return Fix::by_hand(Manual::shell, sformat("take {} out of LD_PRELOAD", object.path));
  case Via::rpath:
  case Via::runpath:
  case Via::path:
    return by_replacing_owner(evidence, simulation.role_of(object), object);
  default:
    return by_supplying(evidence, simulation, object);
  }
}

Fix under_cuenv(const Evidence& evidence, const Fix& fix)
{
  return evidence.is_ambient ? fix.then(ByHand{Manual::shell, "start the command with `cuenv run`"})
                             : fix;
}

} // namespace cuenv
