// driver-too-old, for the CUDA in use and for the copies of CUDA that wheels and programs carry

#include "catalog/gpus.hpp"
#include "catalog/libraries.hpp"
#include "catalog/releases.hpp"
#include "judge/blame.hpp"
#include "judge/rules.hpp"
#include "util/format.hpp"

namespace cuenv {
namespace {

// A CUDA that the driver will have to run.
struct Runtime {
  Version cuda;
  Role role;
  std::string private_copy; // its file, unless it is the CUDA in use
  bool is_static = false;
};

std::vector<Runtime> runtimes_of(const Evidence& evidence)
{
  const Version in_use = cuda_in_use(evidence).first(2);
  std::vector<Runtime> runtimes;
  if (in_use) {
    runtimes.push_back({in_use, role_of_cuda(evidence)});
  }
  for (const auto& [simulation, object, role] : all_objects(evidence)) {
    if (is_private_copy(object.path) && library_stem(object.path) == "libcudart") {
      if (const Version own = series_of(version_suffix(object.path)); own[0] > in_use[0]) {
        runtimes.push_back({own, role, object.real_path});
      }
    }
    // Within a major, the rule for GPU code tells whether the driver will do.
    if (const auto linked = evidence.static_runtimes.find(object.real_path);
        linked != evidence.static_runtimes.end() && linked->second[0] > in_use[0]) {
      runtimes.push_back({series_of(linked->second), role, object.real_path, true});
    }
  }
  return runtimes;
}

std::string title_of(const Runtime& runtime)
{
  return sformat("CUDA {}{}", runtime.cuda.text(),
                 runtime.private_copy.empty()
                     ? ""
                     : sformat(", {} {},", runtime.is_static ? "linked statically into" : "in",
                               runtime.private_copy));
}

std::string holder_of_version(const Machine& machine)
{
  if (!machine.driver.version) {
    return "the kernel module";
  }
  return machine.driver.path.empty() ? "the machine's" : machine.driver.path;
}

// By the version in the name of libcuda, or the kernel module's.
void check_floor(const Evidence& evidence, const Runtime& runtime, Faults& faults)
{
  const Machine& machine = evidence.machine;
  const Version driver = machine.driver_version();
  // A library without a version in its name may be newer than the module. It has the last word.
  const bool is_inferred = !machine.driver.version && !machine.driver.path.empty();
  if (is_inferred && machine.driver.ceiling) {
    return;
  }
  if (const Version floor = driver_floor(runtime.cuda);
      driver && !is_driver_at_least(driver, floor)) {
    faults.push_back(in_package(
        evidence, runtime.role,
        {Code::driver_too_old,
         severity_of(runtime.role),
         sformat("{} needs driver {} or later, but {} is {}", title_of(runtime), floor.text(),
                 holder_of_version(machine), driver.text()),
         DriverFault{
             .kind = DriverFault::too_old, .needed = floor, .ceiling = cuda_of_driver(driver)},
         {Cause::Kind::driver_age}}));
    faults.back().awaits_probe = is_inferred;
  }
}

// By what the driver itself says.
void check_ceiling(const Evidence& evidence, const Runtime& runtime, Faults& faults)
{
  const Driver& driver = evidence.machine.driver;
  const Version& ceiling = driver.ceiling;
  const bool has_failed = evidence.machine.devices.empty() && !evidence.probe_results.empty();
  if (!ceiling || has_failed || ceiling >= runtime.cuda) {
    return;
  }
  Fault fault{Code::driver_too_old,
              severity_of(runtime.role),
              sformat("{} is newer than the driver {}, which runs CUDA up to {}", title_of(runtime),
                      driver.path.empty() ? driver.version.text() : driver.path, ceiling.text()),
              DriverFault{.kind = DriverFault::too_old,
                          .needed = driver_floor(runtime.cuda),
                          .ceiling = ceiling},
              {Cause::Kind::driver_age}};
  if (runs_on_ceiling(runtime.cuda, ceiling)) {
    const Release* release = release_of(runtime.cuda);
    fault.severity = Severity::warning;
    fault.message += ": it works, except for PTX and calls that are newer than the driver";
    fault.detail = DriverFault{.kind = DriverFault::older_than_cuda,
                               .needed = release ? release->own_driver : Version(),
                               .ceiling = ceiling};
    fault.is_tolerable = true;
  }
  // Where the ceiling only follows from a described version, the floor has said the same.
  if (!driver.path.empty() || !driver.version || fault.is_tolerable) {
    faults.push_back(in_package(evidence, runtime.role, std::move(fault)));
  }
}

// A driver knows no GPU that came after it. On a real machine the probe shows that.
void check_knows_gpu(const Evidence& evidence, Faults& faults)
{
  const Version driver = evidence.machine.driver_version();
  for (const Device& device : evidence.machine.devices) {
    const GpuFamily* family = family_of(device.capability);
    const Release* first = family ? release_of(family->first_cuda) : nullptr;
    if (first && driver && driver[0] < first->own_driver[0] && evidence.probe_results.empty()) {
      faults.push_back(
          {Code::driver_too_old, Severity::error,
           sformat("{} needs driver {} or later, but the machine's is {}", device.describe(),
                   first->own_driver[0], driver.text()),
           DriverFault{.kind = DriverFault::too_old, .needed = first->own_driver.first(1)}});
    }
  }
}

} // namespace

void check_driver_age(const Evidence& evidence, Faults& faults)
{
  if (evidence.profile.gpu == GpuMode::off) {
    return;
  }
  check_knows_gpu(evidence, faults);
  for (const Runtime& runtime : runtimes_of(evidence)) {
    check_floor(evidence, runtime, faults);
    check_ceiling(evidence, runtime, faults);
  }
}

} // namespace cuenv
