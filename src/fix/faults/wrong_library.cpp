// The fix for a library that is found, but is damaged or is not the right one.

#include "catalog/libraries.hpp"
#include "fix/faults/faults.hpp"
#include "util/format.hpp"

namespace cuenv {
namespace {

// A file that an RPATH or a script leads to goes only with the package that holds it.
Fix by_replacing_owner(const FixContext& context, const Role& role, const Object& object)
{
  const Package* owner = owner_of(context.evidence, object.real_path);
  if (owner && role.cuda && twin_of(owner->name, role.cuda[0]) != owner->name
      && owner->name.starts_with("nvidia-")) {
    return by_matching_wheels(context, role, *owner, nullptr);
  }
  if (const std::optional<Fix> alone =
          find_by(context.evidence.shared_files, &SharedFile::real_path, object.real_path)
              ? by_getting_library(context, role, object.soname)
              : std::nullopt) {
    return *alone;
  }
  return Fix::by_hand(Manual::build,
                      sformat("remove or upgrade the package that holds {}", object.real_path));
}

// The machine's copy loads because the toolchain has none.
Fix by_supplying(const FixContext& context, const Simulation& simulation, const Object& object)
{
  const Evidence& evidence = context.evidence;
  const std::string name = simulation.cuda_name_of(object);
  const Role& role = simulation.role_of(object);
  if (evidence.is_ambient) {
    return under_cuenv(evidence, by_installing_toolchain(context));
  }
  if (const std::optional<Fix> wheel =
          evidence.runs_on_wheels() ? by_getting_library(context, role, name) : std::nullopt) {
    return *wheel;
  }
  const Component* component = component_of(name);
  if (component && component->is_core && !evidence.pinned_file(name)
      && contains(evidence.selection.pin.needed, name)) {
    return by_installing_toolchain(context);
  }
  return Fix::by_hand(Manual::project, sformat("set {} to an installation that has {}",
                                               is_cudnn(name) ? "cudnn_root" : "cuda_root", name));
}

// The entry may be all that leads to the toolchain, which then has to be named first.
Fix by_doing_without(const Evidence& evidence, const std::string& directory)
{
  const std::string& real_directory =
      find_by(evidence.shadows, &Shadow::directory, directory)->real_directory;
  Fix fix;
  if (const Toolchain* toolchain = evidence.toolchain()) {
    for (const Installation* part : toolchain->parts()) {
      const bool is_named_with_cuda =
          part != &toolchain->cuda && part->root == toolchain->cuda.root;
      if (part->source == Source::inherited_path && !is_named_with_cuda
          && (is_within(real_directory, part->root) || is_within(directory, part->root))) {
        fix = fix.then(
            SetProfileKey{part == &toolchain->cuda ? "cuda_root" : "cudnn_root", part->root});
      }
    }
  }
  return fix.then(ByHand{
      Manual::shell,
      sformat("take {} off LD_LIBRARY_PATH: `cuenv run` supplies CUDA without it", directory)});
}

Fix by_upgrading_cudnn(const FixContext& context, const Framework& framework, LoadedFile file)
{
  const Evidence& evidence = context.evidence;
  const auto [simulation, cudnn] = evidence.at(file);
  const Role& first_loader = simulation.role_of(cudnn);
  const std::string range = cudnn_range(evidence.machine, framework.cudnn);
  if (const Framework* first = framework_of(evidence, first_loader); first && first != &framework) {
    return Fix::by_hand(Manual::project, sformat("{} loads it first: import {} before it",
                                                 first->title, framework.name))
        .noting("or install one cuDNN that suits both");
  }
  if (has(cudnn.real_path, "/nvidia/cudnn/")) {
    return by_installing(context, {wheel_name("cudnn", framework.cuda[0]) + range});
  }
  if (const CondaEnvironment* conda = conda_holding(context, cudnn.real_path)) {
    return by_changing(*conda, {.install = {"cudnn" + range}});
  }
  return by_pinning_cudnn(context, range);
}

Fix by_taking_cudnn_for(const FixContext& context, const Version& cuda, LoadedFile file)
{
  const Object& object = context.evidence.at(file).second;
  const std::optional<Fix> by_wheel =
      context.evidence.runs_on_wheels() || has(object.real_path, "/nvidia/cudnn/")
          ? by_getting_library(context, {.cuda = cuda}, object.soname)
          : std::nullopt;
  return by_wheel ? *by_wheel : by_avoiding(context, file);
}

} // namespace

Fix by_avoiding(const FixContext& context, LoadedFile file)
{
  const Evidence& evidence = context.evidence;
  const auto [simulation, object] = evidence.at(file);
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
    return by_replacing_owner(context, simulation.role_of(object), object);
  default:
    return by_supplying(context, simulation, object);
  }
}

Fix fix_for(const FixContext& context, const WrongLibrary& fault)
{
  const Evidence& evidence = context.evidence;
  switch (fault.kind) {
  case WrongLibrary::damaged:
    return by_restoring(context, fault.subject);
  case WrongLibrary::executable_stack:
    return Fix::by(ClearExecutableStack{fault.subject})
        .noting("or upgrade the package that holds the library");
  case WrongLibrary::misleading_link:
    return Fix::by_hand(Manual::system,
                        sformat("remove the link {} and install the real library", fault.subject))
        .noting("to keep it, add ignore = [\"soname-mismatch\"]");
  case WrongLibrary::hides_systems:
    return by_doing_without(evidence, fault.subject);
  case WrongLibrary::large_static_tls:
    return Fix::by_setting("isolation", "path")
        .noting("if no thread with a small stack fails, add ignore = [\"static-tls\"] instead");
  case WrongLibrary::by_plain_name:
    return under_cuenv(evidence, by_installing_toolchain(context));
  case WrongLibrary::from_other_release:
    return by_avoiding(context, fault.file);
  case WrongLibrary::cudnn_too_old:
    return by_upgrading_cudnn(context, *evidence.framework_named(fault.subject), fault.file);
  case WrongLibrary::cudnn_for_other_cuda:
    return by_taking_cudnn_for(context, fault.cuda, fault.file);
  case WrongLibrary::cudnn_of_other_framework:
    return Fix::by_hand(Manual::build,
                        "use builds of both frameworks for one CUDA major, or two processes");
  }
  return {};
}

Fix fix_for(const FixContext& context, const ForeignLibrary& fault)
{
  const Evidence& evidence = context.evidence;
  const auto [simulation, object] = evidence.at(fault.file);
  const Framework* framework = framework_of(evidence, simulation.role_of(object));
  const Via via = simulation.request_for(object).via;
  const bool is_frameworks_own =
      fault.is_pinned_by_user && framework && (via == Via::rpath || via == Via::path);
  Fix at_source =
      is_frameworks_own
          ? Fix::by_hand(
                Manual::project,
                sformat("leave out the pin, as the profile auto does: {} brings its own CUDA",
                        framework->title))
          : by_avoiding(context, fault.file);
  const bool strict_would_help =
      (evidence.pinned_file(simulation.cuda_name_of(object)) || !fault.is_needed)
      && evidence.profile.isolation != Isolation::strict
      && evidence.toolchain_files.has_all_that_is_needed;
  if (strict_would_help && !at_source.first<ChangePackages>()) {
    return Fix::by_setting("isolation", "strict").noting("or " + at_source.text());
  }
  return at_source;
}

} // namespace cuenv
