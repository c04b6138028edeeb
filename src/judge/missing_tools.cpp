// missing-jit-tool, for what the catalog says that a package compiles with

#include "judge/blame.hpp"
#include "judge/rules.hpp"
#include "util/format.hpp"

namespace cuenv {
namespace {

using ToolKind = CatalogEntry::Tool::Kind;

std::string describe_lack(const Evidence& evidence, const MissingTool& missing)
{
  const std::string setting = sformat("{}={}", missing.tool.variable, shell_word(missing.named));
  switch (missing.tool.kind) {
  case ToolKind::c_compiler:
    return missing.named.empty() ? "there is no gcc or clang on PATH"
                                 : setting + " names no program";
  case ToolKind::python_headers:
    return "this Python has no Python.h";
  case ToolKind::driver_link:
    return missing.named.empty() ? sformat("there is no libcuda.so beside {} to link to",
                                           evidence.machine.driver.path)
                                 : setting + " has no libcuda.so";
  case ToolKind::cuda_headers:
    return "there are no CUDA headers in a wheel, in CUDA_PATH or in /usr/local/cuda";
  case ToolKind::libdevice:
    return "there is no libdevice in a wheel, in CUDA_PATH or in /usr/local/cuda";
  case ToolKind::nvcc:
  case ToolKind::xla:
    break;
  }
  return "there is no nvcc on PATH or in CUDA_HOME";
}

// Where a package is not shown to be used, a tool that it lacks is seldom missed: every PyTorch
// brings Triton along.
Severity weight_of(const Evidence& evidence, Need need, const Role& role)
{
  const bool is_reached = reaches(evidence, role);
  if (need == Need::required) {
    const bool may_be_used = !evidence.command || contains(evidence.imported, role.module);
    return is_reached ? Severity::error : may_be_used ? Severity::warning : Severity::note;
  }
  return need == Need::wanted && is_reached ? Severity::warning : Severity::note;
}

} // namespace

void check_missing_tools(const Evidence& evidence, Faults& faults)
{
  for (const MissingTool& missing : evidence.missing_tools) {
    const GpuPackage& package = *evidence.package_named(missing.package);
    const Role role = Role::of(package, evidence.frameworks);
    const Need need = missing.tool.need;
    Fault fault{
        .code = Code::missing_jit_tool,
        .severity = weight_of(evidence, need, role),
        .message = sformat("{}, so {} cannot compile {}", describe_lack(evidence, missing),
                           package.describe(),
                           need == Need::required ? "its kernels"
                                                  : "the kernels that it does not have ready-made"),
        .detail =
            MissingPackageTool{static_cast<size_t>(&missing - evidence.missing_tools.data())}};
    // The wheels that bring a library of the compiler's bring the rest of it too.
    if (missing.tool.kind == ToolKind::libdevice && evidence.absent_wheels.contains(role.package)) {
      fault.is_symptom = true;
      fault.cause = {Cause::Kind::requirements, role.package};
    }
    faults.push_back(in_package(evidence, role, std::move(fault)));
  }
}

} // namespace cuenv
