// What packages run or compile with at run time, sought where they would seek it.

#include "gpu/this_machine.hpp"
#include "host/process.hpp"
#include "observe/observers.hpp"
#include "util/format.hpp"

namespace cuenv {
namespace {

using Tool = CatalogEntry::Tool;

class ToolFinder {
public:
  ToolFinder(Host& host, const Environment& environment, const Evidence& evidence,
             const Python& python, bool is_elsewhere)
      : m_host(host),
        m_environment(environment),
        m_evidence(evidence),
        m_python(python),
        m_is_elsewhere(is_elsewhere)
  {
  }

  // `named` is the value of the tool's variable.
  bool finds(const Tool& tool, const std::string& named, const GpuPackage& package)
  {
    switch (tool.kind) {
    case Tool::Kind::c_compiler:
      return named.empty() ? has_program("gcc") || has_program("clang") : has_program(named);
    case Tool::Kind::python_headers:
      return has_python_headers();
    case Tool::Kind::driver_link:
      return m_is_elsewhere || can_link_to_driver(named);
    case Tool::Kind::cuda_headers:
      return !needs_cuda_headers(package)
             || is_in_cuda(package, "cuda_runtime",
                           {"include/vector_types.h", "targets/*/include/vector_types.h"});
    case Tool::Kind::libdevice:
      return is_in_cuda(
          package, "cuda_nvcc",
          {"nvvm/libdevice/libdevice*.bc", "lib/nvidia-cuda-toolkit/libdevice/libdevice*.bc"});
    case Tool::Kind::nvcc:
      return is_in_cuda(package, "cuda_nvcc", {"bin/nvcc"});
    case Tool::Kind::xla:
      break; // observe_jit_tools looks for those
    }
    return true;
  }

private:
  bool has_program(const std::string& name)
  {
    return m_host.is_executable(find_program(m_host, name, m_environment));
  }

  // A directory that is named replaces the driver's, and leaves only the linker's own beside it.
  bool can_link_to_driver(const std::string& named)
  {
    Driver driver = m_evidence.machine.driver;
    if (!named.empty() && !driver.path.empty()) {
      driver.path = path_join(named, base_name(driver.path));
    }
    return !lacks_link_name(m_host, driver, m_environment);
  }

  bool has_python_headers()
  {
    return m_python.version.empty()
           || !m_host
                   .glob(m_python.base_prefix,
                         sformat("include/python{}*/Python.h", leading_number(m_python.version)))
                   .empty();
  }

  // Up to NVRTC 12.1, cuda_fp16.h includes no other header, and packages bring that one along.
  bool needs_cuda_headers(const GpuPackage& package) const
  {
    const Version nvrtc = m_evidence.nvrtc_release(package.cuda[0]);
    return nvrtc ? nvrtc >= Version{12, 2} : package.cuda >= Version{12};
  }

  // In NVIDIA's wheel for that folder, in the environment, or in a toolkit that the usual means
  // name.
  bool is_in_cuda(const GpuPackage& package, std::string_view wheel_folder, const Strings& patterns)
  {
    // cuda-pathfinder takes the wheel of any major.
    const bool takes_any = find_by(package.entry.opens, &CatalogEntry::Opens::search,
                                   CatalogEntry::Opens::Search::pathfinder);
    const std::string major =
        takes_any ? "[0-9][0-9]" : std::to_string(Role::of(package, m_evidence.frameworks).cuda[0]);
    Strings roots;
    for (const std::string& entry : m_python.path) {
      roots.push_back(sformat("{}/nvidia/{}", entry, wheel_folder));
      append(roots, m_host.glob(entry, "nvidia/cu" + major));
    }
    const std::string nvcc = find_program(m_host, "nvcc", m_environment);
    append(roots, {m_environment.text("CUDA_PATH"), m_environment.text("CUDA_HOME"),
                   m_environment.text("CONDA_PREFIX"), m_python.prefix,
                   nvcc.empty() ? "" : dir_name(dir_name(nvcc)), "/usr/local/cuda", "/usr"});
    std::erase(roots, "");
    return std::ranges::any_of(roots, [&](const std::string& root) {
      return std::ranges::any_of(patterns, [&](const std::string& pattern) {
        return !m_host.glob(root, pattern).empty();
      });
    });
  }

  Host& m_host;
  const Environment& m_environment;
  const Evidence& m_evidence;
  const Python& m_python;
  bool m_is_elsewhere; // so the driver's files are not at hand
};

} // namespace

std::vector<MissingTool> observe_missing_tools(Host& host, const Plan& plan,
                                               const Evidence& evidence)
{
  std::vector<MissingTool> missing;
  if (!evidence.python || evidence.profile.gpu == GpuMode::off) {
    return missing;
  }
  ToolFinder finder(host, plan.job_environment, evidence, *evidence.python,
                    plan.intent.machine.has_value());
  for (const GpuPackage& package : evidence.packages) {
    for (const Tool& tool : package.entry.tools) {
      const std::string named =
          tool.variable.empty() ? "" : plan.job_environment.text(tool.variable);
      if (!evidence.python->distribution(tool.unless_installed)
          && !finder.finds(tool, named, package)) {
        missing.push_back({package.package.name, tool, named});
      }
    }
  }
  return missing;
}

} // namespace cuenv
