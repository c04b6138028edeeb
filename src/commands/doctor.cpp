#include "commands/doctor.hpp"

#include "catalog/libraries.hpp"
#include "host/process.hpp"
#include "toolchain/compiler.hpp"

namespace cuenv {
namespace {

using Product = Installation::Product;

Loaded describe_loaded(Host& host, const Object& object, Product product)
{
  const std::string root = root_of_library_directory(host, dir_name(object.real_path));
  Discovery discovery(host, {});
  for (const Installation* each : discovery.at(root, Source::profile)) {
    if (each->product == product
        && host.is_same_file(each->library(host, object.soname), object.path)) {
      return {object.real_path, each->version, root};
    }
  }
  return {object.real_path,
          product == Product::cuda ? cuda_of_soname(object.soname) : version_suffix(object.soname),
          root};
}

LoadedPair loaded_by(Host& host, const Evidence& evidence, const std::string& framework)
{
  LoadedPair loaded;
  for (const auto& [simulation, object, role] : all_objects(evidence)) {
    if (role.framework != framework || role.is_extension) {
      continue;
    }
    if (loaded.cuda.path.empty() && cuda_of_soname(object.soname)) {
      loaded.cuda = describe_loaded(host, object, Product::cuda);
    } else if (loaded.cudnn.path.empty() && is_cudnn(object.soname)) {
      loaded.cudnn = describe_loaded(host, object, Product::cudnn);
    }
  }
  return loaded;
}

std::vector<ListedInstallation> list_installations(Host& host, const Plan& plan)
{
  Strings roots{plan.intent.profile.cuda_root, plan.intent.profile.cudnn_root};
  std::erase(roots, "");
  const std::optional<Toolchain>& toolchain = plan.selection.toolchain;
  std::vector<ListedInstallation> listed;
  for (const Installation* each : Discovery(host, plan.selection.places).all(roots)) {
    // Two environments may hold hard links to one file, as uv and conda make them.
    const auto is_it = [&](const Installation* part) {
      return host.real_path(part->libraries.begin()->second)
             == host.real_path(each->libraries.begin()->second);
    };
    listed.push_back({*each, toolchain && std::ranges::any_of(toolchain->parts(), is_it)});
  }
  return listed;
}

bool affects(const Finding& finding, const std::string& package)
{
  return finding.package == package || find_by(finding.symptoms, &Fault::package, package);
}

// NVIDIA's wheels are left to the list of installations, and what only imports others is left out.
std::vector<ListedPackage> list_packages(const Verdict& verdict)
{
  std::vector<ListedPackage> listed;
  for (const GpuPackage& package : verdict.evidence.packages) {
    const Role role = Role::of(package, verdict.evidence.frameworks);
    // What is built on a framework fails with it.
    const Framework* framework = verdict.evidence.framework_named(role.framework);
    const std::string base = framework ? Role::of(*framework).package : role.package;
    const Finding* worst = find_where(verdict.findings, [&](const Finding& finding) {
      return finding.severity != Severity::note
             && (affects(finding, role.package) || affects(finding, base));
    });
    const bool only_imports = !role.cuda && role.framework.empty() && package.native_modules.empty()
                              && package.entry.tools.empty();
    if (worst || (!package.is_support && !only_imports)) {
      listed.push_back({package.package, role.is_extension ? role.framework : "",
                        package.cuda ? package.cuda : role.cuda,
                        worst ? std::optional(worst->code) : std::nullopt,
                        worst ? worst->severity : Severity::note});
    }
  }
  return listed;
}

// Whether a finding with this code, or with it among its symptoms, is there.
bool mentions(const Findings& findings, Code code)
{
  return std::ranges::any_of(findings, [code](const Finding& finding) {
    return finding.code == code || find_by(finding.symptoms, &Fault::code, code);
  });
}

} // namespace

Examination examine(Host& host, LaunchRequest request)
{
  request.may_lack_python = true;
  // A project with several profiles and no default is no reason not to look at the machine.
  Diagnosis diagnosis = diagnose(host, with_any_profile(host, std::move(request)));
  if (diagnosis.evidence.profile.gpu != GpuMode::off) {
    diagnosis = with_cautious_smoke(host, std::move(diagnosis), {.all_devices = true});
  }
  Examination exam{.verdict = verdict_on(host, std::move(diagnosis))};
  const Evidence& evidence = exam.verdict.evidence;

  const Verdict ambient =
      check(host, {.command = evidence.python ? Strings{evidence.python->executable} : Strings(),
                   .is_ambient = true});
  exam.ambient_findings = filtered(ambient.findings, [&](const Finding& finding) {
    return finding.severity != Severity::note && !mentions(exam.verdict.findings, finding.code);
  });

  for (const Framework& framework : evidence.frameworks) {
    exam.frameworks.push_back({loaded_by(host, evidence, framework.name),
                               loaded_by(host, ambient.evidence, framework.name)});
  }
  exam.packages = list_packages(exam.verdict);
  exam.installations = list_installations(host, exam.verdict.plan);
  exam.nvcc = find_program(host, "nvcc", host.environment());
  exam.nvcc_version = release_of_nvcc(host, exam.nvcc);
  return exam;
}

std::string node_name(Host& host)
{
  const std::string node = host.environment().text("SLURMD_NODENAME");
  return node.empty() ? host_name() : node;
}

} // namespace cuenv
