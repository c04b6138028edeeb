// missing-framework, cpu-only-build, framework-mismatch

#include "toolchain/libraries.hpp"
#include "toolchain/releases.hpp"
#include "util/format.hpp"
#include "verify/rules.hpp"
#include "verify/wording.hpp"

#include <algorithm>

namespace cuenv {
namespace {

void check_installed(const Facts& facts, Findings& findings)
{
  const Target& target = facts.target;
  if (facts.lacks_python && !target.is(Command::Kind::repair)) {
    findings.push_back(missing_python(facts.profile));
    return;
  }
  if (!target.python && !target.is_python_guessed) {
    return;
  }
  for (const std::string& name : facts.profile.frameworks) {
    if (std::none_of(target.frameworks.begin(), target.frameworks.end(),
                     [&](const Framework& each) { return each.name == name; })) {
      // A script may well activate an environment of its own.
      const bool is_certain = !target.is(Command::Kind::opaque) || !facts.profile.python.empty();
      findings.push_back(
          {Code::missing_framework, is_certain ? Severity::error : Severity::warning,
           sformat("profile {} is for {}, which {} cannot import", facts.profile.name, name,
                   target.python ? target.python->executable : "no Python on PATH"),
           sformat("activate the project's environment, or install there the release of {} that "
                   "the profile is for",
                   name)});
    }
  }
}

void check_gpu_build(const Facts& facts, const Framework& framework, Severity cap,
                     Findings& findings)
{
  Severity severity = Severity::note;
  if (facts.profile.gpu == GpuMode::required
      || contains(facts.profile.frameworks, framework.name)) {
    severity = cap;
  } else if (facts.profile.gpu == GpuMode::optional) {
    severity = Severity::warning;
  }
  findings.push_back(
      {Code::cpu_only_build, severity,
       sformat("{} at {} is built without CUDA", framework.describe(), framework.directory),
       sformat(
           "replace it with a CUDA build: `{} && {}`; if it is meant for the CPU, pass `--gpu "
           "optional` or add ignore = [\"cpu-only-build\"]",
           pip_command(facts, "uninstall", {framework.name == "jax" ? "jaxlib" : framework.name}),
           pip_command(facts, "install", {framework.gpu_package}))});
}

void check_pin(const Facts& facts, const Framework& framework, Severity cap, Findings& findings)
{
  const Profile& profile = facts.profile;
  const Version series = series_of(framework.cuda);
  const auto report = [&](const std::string& built_for, const std::string& pinned,
                          const std::string& key) {
    findings.push_back(
        {Code::framework_mismatch, cap,
         sformat("{} at {} is built for {}, but profile {} pins {}", framework.describe(),
                 framework.directory, built_for, profile.name, pinned),
         sformat("use a profile with {}, or the profile auto, or another build of {}", key,
                 framework.title)});
  };
  const Toolchain* toolchain = facts.toolchain();
  if (framework.cuda && profile.pins_cuda()
      && (toolchain ? !toolchain->cuda->version.starts_with(series)
                    : profile.cuda && !profile.cuda->admits_some(series))) {
    report("CUDA " + framework.cuda.text(),
           toolchain ? toolchain->cuda->describe() : facts.pin.describe(),
           sformat("cuda = \"{}\"", series.text()));
  } else if (framework.cudnn && profile.cudnn
             && !profile.cudnn->admits_some(framework.cudnn.first(1))) {
    report("cuDNN " + framework.cudnn.text(), "cuDNN " + profile.cudnn->text(),
           sformat("cudnn = \"{}\"", framework.cudnn[0]));
  }
}

// The version that a framework is told is that of the sub-library which answers for cuDNN.
void check_loaded_cudnn(const Facts& facts, const Simulation& simulation,
                        const Framework& framework, Severity cap, Findings& findings)
{
  const int major = framework.cudnn[0];
  const char* stem = major == 8 ? "libcudnn_ops_infer" : "libcudnn_graph";
  const Index index =
      simulation.process.find(sformat("{}.so.{}", major < 8 ? "libcudnn" : stem, major));
  const bool is_its_process =
      std::any_of(simulation.roles.begin(), simulation.roles.end(),
                  [&](const Role& role) { return role.framework == &framework; });
  if (index == k_no_index || !is_its_process) {
    return;
  }
  const Object& object = simulation.process.objects()[index];
  const Version loaded = cudnn_version_of(object.real_path);
  if (!loaded || loaded.first(2) >= framework.cudnn.first(2)) {
    return;
  }
  const std::string range = sformat(">={},<{}", framework.cudnn.text(), major + 1);
  const Framework* first = simulation.role_of(object).framework;
  std::string fix =
      sformat("set cudnn = \"{}\" in the profile and run `{}`", range, install_command(facts));
  if (first && first != &framework) {
    fix = sformat("{} loads it first: import {} before it, or install one cuDNN that suits both",
                  first->title, framework.name);
  } else if (has(object.real_path, "/nvidia/cudnn/")) {
    fix = sformat("run `{}`",
                  pip_command(facts, "install", {wheel_name("cudnn", framework.cuda[0]) + range}));
  }
  findings.push_back(
      {Code::framework_mismatch, cap,
       sformat("{} is built for cuDNN {} and refuses an older one, but would get {} from {}, {}",
               framework.describe(), framework.cudnn.text(), loaded.text(), object.real_path,
               route_of(simulation, object)),
       fix});
}

} // namespace

void check_frameworks(const Facts& facts, Findings& findings)
{
  check_installed(facts, findings);
  for (const Framework& framework : facts.target.frameworks) {
    const Severity cap = facts.reaches(Role::of(framework)) ? Severity::error : Severity::warning;
    if (!framework.stale_module.empty()) {
      findings.push_back(
          {Code::framework_mismatch, cap,
           sformat("{} was built for another version of Python: its module is {}",
                   framework.describe(), framework.stale_module),
           sformat("run `{}`",
                   pip_command(facts, "install", {"--force-reinstall", framework.gpu_package}))});
    }
    if (!framework.is_gpu_build) {
      check_gpu_build(facts, framework, cap, findings);
      continue;
    }
    check_pin(facts, framework, cap, findings);
    for (const Simulation& simulation : facts.simulations) {
      check_loaded_cudnn(facts, simulation, framework, cap, findings);
    }
  }
}

} // namespace cuenv
