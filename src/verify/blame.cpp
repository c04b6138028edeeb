#include "verify/blame.hpp"

#include "toolchain/releases.hpp"
#include "util/format.hpp"

#include <algorithm>

namespace cuenv {

Severity severity_of(const Role& role)
{
  return role.need == Need::required ? role.cap : std::min(role.cap, Severity::warning);
}

Finding in_package(const Facts& facts, const Role& role, Finding finding)
{
  finding.package = role.package;
  finding.is_unreached = !facts.reaches(role);
  if (finding.is_unreached) {
    finding.severity = std::min(finding.severity, Severity::warning);
  }
  return finding;
}

const Package* owner_of(const Facts& facts, const std::string& path)
{
  for (const auto& [package, libraries] : facts.native_distributions) {
    for (const RecordedFile& library : libraries) {
      if (path.ends_with("/" + library.path)) {
        return package;
      }
    }
  }
  return nullptr;
}

bool contradicts_cuda_pin(const Facts& facts, const Framework& framework)
{
  const Profile& profile = facts.profile;
  if (!framework.is_gpu_build || !framework.cuda || !profile.pins_cuda()) {
    return false;
  }
  const Version series = series_of(framework.cuda);
  return facts.toolchain() ? !facts.toolchain()->cuda->version.starts_with(series)
                           : profile.cuda && !profile.cuda->admits_some(series);
}

bool contradicts_cudnn_pin(const Facts& facts, const Framework& framework)
{
  return framework.is_gpu_build && framework.cudnn && facts.profile.cudnn
         && !facts.profile.cudnn->admits_some(framework.cudnn.first(1));
}

std::optional<Cause> misfit_of(const Facts& facts, const Role& role)
{
  const Framework* framework = facts.framework_of(role);
  if (framework
      && (contradicts_cuda_pin(facts, *framework) || contradicts_cudnn_pin(facts, *framework)
          || !framework->stale_module.empty())) {
    return Cause{Cause::Kind::build, framework->name};
  }
  return std::nullopt;
}

Cause cause_in(const Facts& facts, const std::string& real_path)
{
  const Package* owner = owner_of(facts, real_path);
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
                                       : simulation.process.objects()[owner].real_path);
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
