// missing-jit-tool: XLA compiles kernels at run time, with ptxas and libdevice

#include "host/process.hpp"
#include "toolchain/libraries.hpp"
#include "toolchain/releases.hpp"
#include "util/format.hpp"
#include "verify/blame.hpp"
#include "verify/fixes.hpp"
#include "verify/rules.hpp"

namespace cuenv {
namespace {

// Where XLA looks, in its order.
Strings data_directories(const Facts& facts, const Framework& framework)
{
  const Environment& environment = facts.target.environment;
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
  roots.push_back(facts.target.python ? facts.target.python->prefix : "");
  std::erase(roots, "");
  return roots;
}

// The real program behind one of the view's wrappers.
std::string find_ptxas(const Facts& facts, const Framework& framework)
{
  Host& host = *facts.host;
  if (const Toolchain* toolchain = facts.toolchain();
      toolchain && toolchain->tools.programs.contains("ptxas")) {
    return toolchain->tools.programs.at("ptxas");
  }
  const Strings roots = data_directories(facts, framework);
  Strings candidates;
  for (const std::string& root : roots) {
    candidates.push_back(root + "/bin/ptxas");
  }
  candidates.insert(candidates.begin() + 1, find_program(host, "ptxas", facts.target.environment));
  for (const std::string& path : candidates) {
    if (host.is_executable(path)) {
      return path;
    }
  }
  return {};
}

bool has_libdevice(const Facts& facts, const Framework& framework)
{
  Host& host = *facts.host;
  for (const std::string& root : data_directories(facts, framework)) {
    if (host.is_directory(root + "/nvvm/libdevice")) {
      return host.is_file(root + "/nvvm/libdevice/libdevice.10.bc");
    }
  }
  return host.is_file("libdevice.10.bc");
}

enum class Tool { ptxas, libdevice };

void complain(const Facts& facts, const Framework& framework, Tool tool, const std::string& problem,
              Findings& findings)
{
  Host& host = *facts.host;
  const bool has_own_ptxas = tool == Tool::ptxas && tool_version(host, framework.compiler_host);
  const bool is_fatal = framework.compiler == Framework::Compiler::essential && !has_own_ptxas;
  const int major = facts.toolchain() ? facts.toolchain()->cuda->version[0] : framework.cuda[0];
  const Role role = Role::of(framework);
  findings.push_back(in_package(
      facts, role,
      {.code = Code::missing_jit_tool,
       .severity = is_fatal ? Severity::error : Severity::warning,
       .message = sformat("{}; {} at {} {}", problem, framework.title, framework.directory,
                          is_fatal ? "cannot compile its kernels"
                                   : "will stall or fail in operations that XLA compiles"),
       .fix = under_cuenv(facts, Fix::by_running(pip_install(
                                     facts, {"--upgrade", wheel_name("cuda-nvcc", major)}))),
       .cause = misfit_of(facts, role).value_or(Cause{Cause::Kind::compiler}),
       .is_symptom = true}));
}

bool compiles(const Framework& framework)
{
  return framework.is_gpu_build && framework.compiler != Framework::Compiler::unused;
}

} // namespace

void check_jit_tools(const Facts& facts, Findings& findings)
{
  Host& host = *facts.host;
  for (const Framework& framework : facts.target.frameworks) {
    if (!compiles(framework) || facts.profile.gpu == GpuMode::off
        || (!facts.toolchain() && facts.selection.shortfall)) {
      continue;
    }
    const std::string ptxas = find_ptxas(facts, framework);
    if (ptxas.empty()) {
      complain(facts, framework, Tool::ptxas, "there is no ptxas in the toolchain or on PATH",
               findings);
    } else if (const Version version =
                   framework.least_ptxas ? tool_version(host, ptxas) : Version();
               version && version < framework.least_ptxas) {
      complain(facts, framework, Tool::ptxas,
               sformat("{} is release {}, older than {}", ptxas, version.text(),
                       framework.least_ptxas.text()),
               findings);
    }
    if (!has_libdevice(facts, framework)) {
      complain(facts, framework, Tool::libdevice,
               "there is no nvvm/libdevice/libdevice.10.bc where XLA looks", findings);
    }
  }
}

void check_jit_tools_on_device(const Facts& facts, const ProbeReport& report, Findings& findings)
{
  Host& host = *facts.host;
  for (const Framework& framework : facts.target.frameworks) {
    const std::string ptxas =
        compiles(framework) && !report.devices.empty() ? find_ptxas(facts, framework) : "";
    const Version version = ptxas.empty() ? Version() : tool_version(host, ptxas);
    if (!version) {
      continue;
    }
    const Device& device = report.devices[0];
    const Release* release = release_of(version);
    const std::string which = sformat("{} is release {}", ptxas, version.text());
    // XLA compiles for the newest architecture that it knows itself, which is 8.6 in
    // TensorFlow 2.4.
    const Release* own =
        release_of(framework.cuda >= Version{11, 1} ? framework.cuda : Version{11, 1});
    const int wanted =
        own ? std::min(device.capability, own->newest_capability) : device.capability;
    if (release && wanted > release->newest_capability) {
      complain(facts, framework, Tool::ptxas,
               sformat("{}, too old for {}", which, device.describe()), findings);
    } else if (release && device.capability < release->oldest_capability) {
      complain(facts, framework, Tool::ptxas,
               sformat("{}, too new for {}", which, device.describe()), findings);
    } else if (report.ceiling && version[0] > report.ceiling[0]) {
      complain(facts, framework, Tool::ptxas,
               sformat("{}, too new for a driver that runs CUDA {}", which, report.ceiling.text()),
               findings);
    }
  }
}

} // namespace cuenv
