#include "fix/toolchain_fixes.hpp"

#include "catalog/releases.hpp"
#include "toolchain/recipe.hpp"
#include "util/format.hpp"

namespace cuenv {
namespace {

Fix by_running_install(const FixContext& context)
{
  return Fix::by(InstallToolchain{context.install_arguments});
}

// The range of cuDNN for a profile whose own no longer fits; empty if that does.
std::string cudnn_to_pin(const Evidence& evidence, const Version& least)
{
  const std::optional<VersionSpec>& pinned = evidence.profile.cudnn;
  return !pinned || !least || pinned->admits_some(least.first(2))
             ? ""
             : cudnn_range(evidence.machine, least.first(2));
}

} // namespace

Fix by_installing_toolchain(const FixContext& context)
{
  const Evidence& evidence = context.evidence;
  const Pin& pin = evidence.selection.pin;
  const bool lacks_cudnn_alone = evidence.selection.is_short_of(Installation::Product::cudnn);
  if (!pin.cuda_root.empty() && !lacks_cudnn_alone && !evidence.lock.entry) {
    return Fix::by_hand(Manual::project, sformat("complete the CUDA in {}", pin.cuda_root))
        .noting("or take cuda_root out of the profile and " + by_running_install(context).text());
  }
  if (pin.needs_compiler && !evidence.toolchain()) {
    return by_getting_compiler(context);
  }
  if (releases_for(pin, Package::Source::conda).empty()) {
    return Fix::by_hand(
        Manual::system,
        sformat("no source has {} with the libraries that are needed: install NVIDIA's runfile "
                "in your home with --toolkitpath, and set cuda_root",
                pin.describe()));
  }
  return by_running_install(context);
}

Fix by_getting_compiler(const FixContext& context)
{
  const Evidence& evidence = context.evidence;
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
    return by_running_install(context);
  }
  const Fix fix = Fix::by_setting("compiler", true).then(by_running_install(context));
  return under_cuenv(evidence,
                     evidence.lock.entry ? fix.then(UpdateLock{evidence.profile.name}) : fix);
}

bool can_be_had(const FixContext& context, const Version& series)
{
  return series >= first_on_conda_forge()
         || std::ranges::any_of(context.cudas, [&](const CudaAtHand& each) {
              return each.version.starts_with(series);
            });
}

Fix by_pinning(const FixContext& context, const Version& cuda, const Version& cudnn,
               bool brings_cuda)
{
  const Evidence& evidence = context.evidence;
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
  if (!brings_cuda && context.is_whole && std::ranges::none_of(context.cudas, serves)) {
    fix = fix.then(by_running_install(context));
  }
  return evidence.lock.entry ? fix.then(UpdateLock{profile.name}) : fix;
}

Fix by_pinning_cudnn(const FixContext& context, const std::string& range)
{
  const Evidence& evidence = context.evidence;
  if (!evidence.profile.cudnn_root.empty()) {
    return Fix::by_hand(Manual::project, sformat("set cudnn_root to a cuDNN {}", range));
  }
  const Fix fix = Fix::by_setting("cudnn", range).then(by_running_install(context));
  return under_cuenv(evidence,
                     evidence.lock.entry ? fix.then(UpdateLock{evidence.profile.name}) : fix);
}

Fix by_adding_to_library_path(const Evidence& evidence, const std::string& directory)
{
  Strings entries = evidence.profile.library_path;
  append_unique(entries, directory);
  return under_cuenv(evidence, Fix::by_setting("library_path", entries));
}

Fix under_cuenv(const Evidence& evidence, const Fix& fix)
{
  return evidence.is_ambient ? fix.then(ByHand{Manual::shell, "start the command with `cuenv run`"})
                             : fix;
}

} // namespace cuenv
