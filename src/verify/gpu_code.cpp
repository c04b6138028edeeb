// unsupported-gpu: whether the toolchain and the target's own kernels run on the devices

#include "command/fatbin.hpp"
#include "toolchain/libraries.hpp"
#include "toolchain/releases.hpp"
#include "util/format.hpp"
#include "verify/rules.hpp"
#include "verify/wording.hpp"

#include <algorithm>
#include <set>

namespace cuenv {
namespace {

constexpr int k_oldest_for_recent_cudnn = 75; // from cuDNN 9.11 on

// A job takes the first visible device unless it says otherwise.
Severity weight_of(const Device& device, Severity cap)
{
  return device.index == 0 ? cap : std::min(cap, Severity::warning);
}

void check_toolchain_on(const Facts& facts, const Device& device, Findings& findings)
{
  const Toolchain* toolchain = facts.toolchain();
  const Version cuda = facts.cuda_in_use();
  const Release* release =
      cuda ? release_of(cuda.size() >= 2 ? cuda : Version{cuda[0], 0}) : nullptr;
  release = !release && cuda >= releases().back().version() ? &releases().back() : release;
  if (release && device.capability < release->oldest_capability) {
    findings.push_back({Code::unsupported_gpu,
                        weight_of(device, facts.cap_of(facts.role_of_cuda())),
                        sformat("{} needs compute capability {} or more, which {} lacks",
                                toolchain ? toolchain->cuda->describe() : "CUDA " + cuda.text(),
                                dotted(release->oldest_capability), device.describe()),
                        sformat("use a build for CUDA {} or older", cuda[0] - 1)});
  } else if (toolchain && toolchain->cudnn && toolchain->cudnn->version >= Version{9, 11}
             && device.capability < k_oldest_for_recent_cudnn
             && (facts.pin.needs_cudnn || facts.needs("libcudnn"))) {
    findings.push_back(
        {Code::unsupported_gpu, weight_of(device, facts.cap_of(facts.role_of_cuda())),
         sformat("{} needs compute capability {} or more, which {} lacks",
                 toolchain->cudnn->describe(), dotted(k_oldest_for_recent_cudnn),
                 device.describe()),
         sformat("use cuDNN 9.10 or older: `{}`, or cudnn = \"<9.11\" in the profile",
                 pip_command(facts, "install", {wheel_name("cudnn", cuda[0]) + "<9.11"}))});
  }
}

struct Kernels {
  const Object* object;
  Role role;
  std::string_view section;
  bool is_main = false; // the bulk of its framework's or program's code
};

// NVIDIA's own libraries keep their code elsewhere, and are judged by their release.
std::vector<Kernels> kernels_in(const Simulation& simulation)
{
  std::vector<Kernels> all;
  std::map<std::pair<const Framework*, const Package*>, size_t> largest;
  for (const Object* object : simulation.objects()) {
    const std::string_view section =
        is_cuda_library(object->file->soname) ? "" : object->file->section(".nv_fatbin");
    if (!section.empty()) {
      const Role& role = simulation.role_of(*object);
      size_t& main =
          largest.try_emplace({role.framework, role.extension}, all.size()).first->second;
      all.push_back({object, role, section});
      main = section.size() > all[main].section.size() ? all.size() - 1 : main;
    }
  }
  for (const auto& entry : largest) {
    all[entry.second].is_main = true;
  }
  return all;
}

void check_kernels(const Facts& facts, const Kernels& kernels,
                   const std::vector<GpuContainer>& containers, const ProbeReport& report,
                   const Device& device, Findings& findings)
{
  const GpuFit fit = judge_fit(containers, device.capability, ptx_of_ceiling(report.ceiling));
  const size_t failing = fit.without_image + fit.ptx_too_new;
  const bool is_most = failing * 2 > fit.containers;
  // Packages hold some kernels for newer GPUs alone, and know not to call them on others.
  if (failing == 0 || (kernels.role.framework && !(is_most && kernels.is_main))) {
    return;
  }
  const Severity severity =
      weight_of(device, is_most ? facts.severity_of(kernels.role) : Severity::warning);
  const std::string share =
      sformat("{} of {} code units in {}", failing, fit.containers, kernels.object->real_path);
  if (fit.ptx_too_new > fit.without_image) {
    findings.push_back(
        {Code::driver_too_old, severity,
         sformat("{} have only PTX {} for {}, and the driver compiles up to {}", share,
                 dotted(fit.ptx_needed), device.describe(), dotted(ptx_of_ceiling(report.ceiling))),
         sformat("ask the administrator for a newer driver, or use a build with sm_{}",
                 device.capability)});
  } else {
    findings.push_back({Code::unsupported_gpu, severity,
                        sformat("{} have no code for {}; it is built for {}", share,
                                device.describe(), join(fit.architectures, " ")),
                        kernels.role.framework
                            ? sformat("install a build of {} that includes sm_{}",
                                      kernels.role.extension ? kernels.role.extension->name
                                                             : kernels.role.framework->title,
                                      device.capability)
                            : sformat("build it with `nvcc -arch=sm_{}`", device.capability)});
  }
}

} // namespace

void check_gpu_code(const Facts& facts, const ProbeReport& report, Findings& findings)
{
  std::vector<Device> kinds;
  std::set<int> capabilities;
  for (const Device& device : report.devices) {
    if (capabilities.insert(device.capability).second) {
      kinds.push_back(device);
      check_toolchain_on(facts, device, findings);
    }
  }
  for (const Simulation& simulation : facts.simulations) {
    for (const Kernels& kernels : kinds.empty() ? std::vector<Kernels>() : kernels_in(simulation)) {
      const std::optional<std::vector<GpuContainer>> containers = read_fatbin(kernels.section);
      if (!containers) {
        findings.push_back({Code::unverified, Severity::note,
                            sformat("the GPU code in {} is in a format that cuenv cannot read",
                                    kernels.object->real_path),
                            ""});
        continue;
      }
      for (const Device& device : kinds) {
        const auto serves_device = [&](const Kernels& other) {
          const GpuFit fit =
              judge_fit(read_fatbin(other.section).value_or(std::vector<GpuContainer>()),
                        device.capability, ptx_of_ceiling(report.ceiling));
          return other.role.extension == kernels.role.extension
                 && (fit.without_image + fit.ptx_too_new) * 2 < fit.containers;
        };
        if (kernels.role.extension && std::ranges::any_of(kernels_in(simulation), serves_device)) {
          continue;
        }
        check_kernels(facts, kernels, *containers, report, device, findings);
      }
    }
  }
}

} // namespace cuenv
