// The fix for a package that lacks what it compiles its kernels with at run time.

#include "catalog/gpus.hpp"
#include "catalog/libraries.hpp"
#include "catalog/releases.hpp"
#include "fix/faults/faults.hpp"
#include "util/format.hpp"

namespace cuenv {
namespace {

// The wheel that holds ptxas and libdevice, or brings the one that does.
Fix by_getting_ptxas(const FixContext& context, int major)
{
  const Evidence& evidence = context.evidence;
  const std::string wheel = wheel_name("cuda-nvcc", major);
  const Package* installed = installed_distribution(evidence, wheel);
  const int capability =
      evidence.machine.devices.empty() ? 0 : evidence.machine.devices[0].capability;
  const GpuFamily* family = family_of(capability);
  const Version least = std::max(family ? family->first_cuda : Version(),
                                 major == first_on_pypi()[0] ? first_on_pypi() : Version{major});
  if (least[0] != major) {
    return Fix::by_hand(Manual::build, sformat("use a build for CUDA {} or later", least.text()));
  }
  if (installed && Version::parse(leading_number(installed->version)) >= least) {
    return by_reinstalling(context, *installed);
  }
  return by_installing(context, {sformat("{}>={},<{}", wheel, least.text(), major + 1)});
}

// The wheel of one part of CUDA, of the release that the rest of CUDA has where that is known.
Fix by_installing_wheel(const FixContext& context, const std::string& wheel, const Version& cuda)
{
  if (const Package* installed = installed_distribution(context.evidence, wheel)) {
    return by_reinstalling(context, *installed);
  }
  if (!cuda) {
    return Fix::by_hand(Manual::project, "set cuda in the profile, and run `cuenv install`");
  }
  const Version nvrtc = context.evidence.nvrtc_release(cuda[0]);
  const Version release = nvrtc ? nvrtc : cuda.first(1);
  return by_installing(context, {sformat("{}=={}.*", wheel, release.text())});
}

} // namespace

Fix fix_for(const FixContext& context, const MissingXlaTool& fault)
{
  const Evidence& evidence = context.evidence;
  const Version& cuda = evidence.toolchain() ? evidence.toolchain()->cuda.version
                                             : evidence.framework_named(fault.framework)->cuda;
  return under_cuenv(evidence, by_getting_ptxas(context, cuda[0]));
}

Fix fix_for(const FixContext& context, const MissingPackageTool& fault)
{
  const Evidence& evidence = context.evidence;
  using Kind = CatalogEntry::Tool::Kind;
  const auto& [package, tool, named] = evidence.missing_tools[fault.index];
  const Role role = Role::of(*evidence.package_named(package), evidence.frameworks);
  const Version cuda = role.cuda ? role.cuda : cuda_in_use(evidence);
  switch (tool.kind) {
  case Kind::c_compiler:
    if (!named.empty()) {
      return Fix::by_hand(Manual::shell,
                          sformat("unset {}, or set it to a C compiler", tool.variable));
    }
    return Fix::by_hand(Manual::system, "install a C compiler, or load the module that has one")
        .noting("without root, conda-forge's package gcc will do");
  case Kind::python_headers:
    return Fix::by_hand(Manual::system,
                        "install its headers, which Debian and Ubuntu have in python3-dev")
        .noting("without root, use a Python from uv or conda");
  case Kind::driver_link:
    return Fix::by_hand(Manual::shell, named.empty() ? "start the command with `cuenv run`"
                                                     : "unset " + tool.variable);
  case Kind::cuda_headers:
    return by_installing_wheel(context, wheel_name("cuda-runtime", cuda[0]), cuda);
  case Kind::libdevice:
    return by_installing_wheel(context, wheel_name(cuda[0] < 13 ? "cuda-nvcc" : "nvvm", cuda[0]),
                               cuda);
  case Kind::nvcc:
  case Kind::xla:
    break;
  }
  return Fix::by_hand(Manual::system, sformat("put the nvcc of a CUDA{} toolkit on PATH",
                                              cuda ? sformat(" {}", cuda[0]) : ""))
      .noting(tool.unless_installed.empty() ? "" : "or install " + tool.unless_installed);
}

} // namespace cuenv
