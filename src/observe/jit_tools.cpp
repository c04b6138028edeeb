#include "host/process.hpp"
#include "observe/observers.hpp"
#include "toolchain/library_files.hpp"

namespace cuenv {
namespace {

// Where XLA looks, in its order.
Strings data_directories(const Plan& plan, const Framework& framework)
{
  const Environment& environment = plan.job_environment;
  const std::string flags = environment.text("XLA_FLAGS");
  const std::string_view flag = after(flags, "--xla_gpu_cuda_data_dir=");
  const bool is_quoted = flag.find_first_of("'\"") == 0;
  const std::string site = dir_name(framework.directory);
  const Strings wheels{site + "/nvidia/cu13", site + "/nvidia/cuda_nvcc"};
  Strings roots;
  if (framework.name == "jax") {
    roots.push_back(environment.text("CUDA_ROOT"));
    append(roots, wheels);
  }
  roots.emplace_back(is_quoted ? before(flag.substr(1), flag.substr(0, 1)) : before(flag, " "));
  append(roots,
         {"/usr/local/cuda-" + framework.cuda.first(2).text(), "/usr/local/cuda", "/opt/cuda"});
  append(roots, wheels);
  roots.push_back(plan.intent.target.python ? plan.intent.target.python->prefix : "");
  std::erase(roots, "");
  return roots;
}

// The real program behind one of the view's wrappers.
std::string find_ptxas(Host& host, const Plan& plan, const Framework& framework)
{
  if (const std::optional<Toolchain>& toolchain = plan.selection.toolchain;
      toolchain && toolchain->tools.programs.contains("ptxas")) {
    return toolchain->tools.programs.at("ptxas");
  }
  Strings candidates = mapped(data_directories(plan, framework),
                              [](const std::string& root) { return root + "/bin/ptxas"; });
  candidates.insert(candidates.begin() + 1, find_program(host, "ptxas", plan.job_environment));
  const std::string* ptxas =
      find_where(candidates, [&](const std::string& path) { return host.is_executable(path); });
  return ptxas ? *ptxas : "";
}

bool has_libdevice(Host& host, const Plan& plan, const Framework& framework)
{
  for (const std::string& root : data_directories(plan, framework)) {
    if (host.is_directory(root + "/nvvm/libdevice")) {
      return host.is_file(root + "/nvvm/libdevice/libdevice.10.bc");
    }
  }
  return host.is_file("libdevice.10.bc");
}

} // namespace

std::map<std::string, JitTools> observe_jit_tools(Host& host, const Plan& plan,
                                                  const Evidence& evidence)
{
  std::map<std::string, JitTools> by_framework;
  for (const Framework& framework : evidence.frameworks) {
    if (!framework.is_gpu_build || framework.compiler == Framework::Compiler::unused) {
      continue;
    }
    JitTools& tools = by_framework[framework.name];
    tools.ptxas = find_ptxas(host, plan, framework);
    tools.has_libdevice = has_libdevice(host, plan, framework);
    if (framework.least_ptxas && !tools.ptxas.empty()) {
      tools.ptxas_version = tool_version(host, tools.ptxas);
    }
    if (tools.ptxas_version < framework.least_ptxas || tools.ptxas.empty()) {
      read_ptxas_versions(host, framework, tools);
    }
  }
  return by_framework;
}

void read_ptxas_versions(Host& host, const Framework& framework, JitTools& tools)
{
  if (!tools.ptxas.empty() && !tools.ptxas_version) {
    tools.ptxas_version = tool_version(host, tools.ptxas);
  }
  tools.has_built_in_ptxas =
      !framework.compiler_host.empty() && tool_version(host, framework.compiler_host);
}

} // namespace cuenv
