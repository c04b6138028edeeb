#include "judge/blame.hpp"

#include "catalog/releases.hpp"
#include "util/format.hpp"

namespace cuenv {

Severity severity_of(const Role& role)
{
  return role.need == Need::required ? role.cap : std::min(role.cap, Severity::warning);
}

Fault in_package(const Evidence& evidence, const Role& role, Fault fault)
{
  fault.package = role.package;
  fault.failing_import = role.is_at_import ? role.module : "";
  // A module or a search path may supply a library, but makes no build fit a GPU or a driver.
  const bool is_of_machine =
      fault.code == Code::unsupported_gpu || fault.cause.kind == Cause::Kind::driver_age;
  fault.is_unreached =
      !reaches(evidence, role)
      && !(is_of_machine && contains(evidence.reached_on_other_paths, role.module));
  fault.depends_on_reach = fault.is_unreached;
  if (fault.is_unreached) {
    fault.severity = std::min(fault.severity, Severity::warning);
  }
  return fault;
}

const Package* installed_distribution(const Evidence& evidence, std::string_view name)
{
  return evidence.python ? evidence.python->distribution(name) : nullptr;
}

const Package* owner_of(const Evidence& evidence, const std::string& path)
{
  for (const NativeDistribution& distribution : evidence.native_distributions) {
    for (const RecordedFile& library : distribution.libraries) {
      if (path.ends_with("/" + library.path) || path == library.path) {
        return &distribution.package;
      }
    }
  }
  return nullptr;
}

bool is_toolchains_file(const Evidence& evidence, const Object& object)
{
  const PinnedFile* pinned = evidence.pinned_file(object.soname);
  return pinned && pinned->real_path == object.real_path;
}

bool contradicts_cuda_pin(const Evidence& evidence, const Framework& framework)
{
  const Profile& profile = evidence.profile;
  if (!framework.is_gpu_build || !framework.cuda || !profile.pins_cuda()) {
    return false;
  }
  const Version series = series_of(framework.cuda);
  return evidence.toolchain() ? !evidence.toolchain()->cuda.version.starts_with(series)
                              : profile.cuda && !profile.cuda->admits_some(series);
}

bool contradicts_cudnn_pin(const Evidence& evidence, const Framework& framework)
{
  return framework.is_gpu_build && framework.cudnn && evidence.profile.cudnn
         && !evidence.profile.cudnn->admits_some(framework.cudnn.first(1));
}

std::optional<Cause> misfit_of(const Evidence& evidence, const Role& role)
{
  const Framework* framework = framework_of(evidence, role);
  if (framework
      && (contradicts_cuda_pin(evidence, *framework) || contradicts_cudnn_pin(evidence, *framework)
          || !framework->stale_module.empty())) {
    return Cause{Cause::Kind::build, framework->name};
  }
  return std::nullopt;
}

Cause cause_in(const Evidence& evidence, const std::string& real_path)
{
  if (const auto library = evidence.libraries.find(real_path);
      library != evidence.libraries.end() && !library->second.stands_in_for.empty()) {
    return {Cause::Kind::requirements, library->second.stands_in_for};
  }
  const Package* owner = owner_of(evidence, real_path);
  return {Cause::Kind::files, owner ? owner->name : dir_name(real_path)};
}

std::string route_of(const Simulation& simulation, const Object& object)
{
  const Request& request = simulation.request_for(object);
  switch (request.via) {
  case Via::rpath:
  case Via::runpath: {
    const Index owner = request.attempts.empty() ? k_no_index : request.attempts.back().owner;
    return sformat("through the {} of {}", name_of(request.via),
                   owner == k_no_index ? simulation.requester_of(request)
                                       : simulation.object_at(owner).real_path);
  }
  case Via::path:
    return "by its full path";
  case Via::default_directory:
    return "from a default directory";
  default:
    return sformat("through {}", name_of(request.via));
  }
}

} // namespace cuenv
