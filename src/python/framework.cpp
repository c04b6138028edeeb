#include "python/framework.hpp"

#include "catalog/libraries.hpp"
#include "util/format.hpp"

namespace cuenv {
namespace {

// The first of the named distributions that lies beside a package's directory.
std::optional<Package> distribution_beside(const Python& python, const std::string& directory,
                                           const Strings& patterns)
{
  for (const std::string& pattern : patterns) {
    for (const Package& package : python.distributions) {
      if (matches(package.name, pattern) && dir_name(package.record) == dir_name(directory)) {
        return package;
      }
    }
  }
  return std::nullopt;
}

// All comes from the catalog: a file that states the build, and one compiled module.
void model_from_data(const PackageContext& context, const CatalogEntry& entry, Framework& framework)
{
  const std::string cuda = stated_in(context, entry.cuda);
  framework.is_gpu_build = !is_one_of(cuda, {"False", "None"});
  framework.cuda = cuda_stated_as(cuda);
  framework.cudnn = Version::parse(stated_in(context, entry.cudnn)).first(2);
  if (!entry.framework->module.empty()) {
    const std::string module = path_join(framework.directory, entry.framework->module);
    infer_build_from(context.host,
                     import_extension(context.host, context.python, framework, dir_name(module),
                                      base_name(module)),
                     framework);
  }
  if (framework.is_gpu_build && !framework.cuda) {
    framework.unverified.push_back(sformat("{} does not say which CUDA {} was built for",
                                           framework.directory, framework.title));
  }
}

void apply_strategy(const PackageContext& context, const CatalogEntry& entry, Framework& framework)
{
  using Strategy = CatalogEntry::Framework::Strategy;
  switch (entry.framework->strategy) {
  case Strategy::data:
    model_from_data(context, entry, framework);
    break;
  case Strategy::torch:
    model_torch(context, framework);
    break;
  case Strategy::tensorflow:
    model_tensorflow(context, entry, framework);
    break;
  case Strategy::jax:
    model_jax(context, framework);
    break;
  case Strategy::cupy:
    model_cupy(context, framework);
    break;
  case Strategy::onnxruntime:
    model_onnxruntime(context, framework);
    break;
  case Strategy::ctranslate2:
    model_ctranslate2(context, framework);
    break;
  }
}

Framework model(const PackageContext& context, const CatalogEntry& entry,
                const std::string& directory)
{
  const CatalogEntry::Framework& facts = *entry.framework;
  Framework framework{.name = entry.name,
                      .title = entry.title,
                      .directory = directory,
                      .distribution =
                          distribution_beside(context.python, directory, entry.distributions),
                      .is_common_on_cpu = facts.is_common_on_cpu,
                      .falls_back_to_cpu = facts.falls_back_to_cpu,
                      .gpu_package = facts.install,
                      .abi_namespaces = facts.abi_namespaces,
                      .abi_prefixes = facts.abi_prefixes,
                      .smoke_test = facts.smoke_test};
  framework.version = framework.distribution ? framework.distribution->version : "";
  apply_strategy(context, entry, framework);

  const CatalogEntry current = entry.for_release(framework.release());
  if (framework.is_gpu_build) {
    const std::vector<Step> opens = steps_for(context, current, framework.cuda, framework.cudnn);
    framework.on_use.insert(framework.on_use.begin(), opens.begin(), opens.end());
  }
  for (const CatalogEntry::Tool& tool : current.tools) {
    // Before CUDA 11, XLA was off by default.
    if (tool.kind == CatalogEntry::Tool::Kind::xla
        && (tool.need == Need::required || framework.cuda >= Version{11})) {
      framework.compiler = tool.need == Need::required ? Framework::Compiler::essential
                                                       : Framework::Compiler::with_fallback;
    }
  }
  if (!framework.stale_module.empty()) {
    framework.on_use.clear(); // it never gets that far
  }
  return framework;
}

} // namespace

std::string Framework::describe() const
{
  return version.empty() ? title : title + " " + version;
}

std::string Framework::built_for() const
{
  if (!is_gpu_build) {
    return "the CPU";
  }
  return (cuda ? "CUDA " + cuda.text() : "an unknown CUDA")
         + (cudnn ? ", cuDNN " + cudnn.text() : "");
}

std::vector<Framework> find_frameworks(const PackageContext& context)
{
  std::vector<Framework> frameworks;
  for (const CatalogEntry& entry : package_catalog(context.host)) {
    if (const std::string directory =
            entry.framework ? context.python.package_directory(context.host, entry.name) : "";
        !directory.empty()) {
      frameworks.push_back(model(context, entry, directory));
    }
  }
  return frameworks;
}

std::string import_extension(Host& host, const Python& python, Framework& framework,
                             const std::string& directory, std::string_view module)
{
  std::string path = python.extension(host, directory, module);
  if (const Strings others =
          path.empty() ? host.glob(directory, sformat("{}.cpython-*.so", module)) : Strings();
      !others.empty() && !python.version.empty()) {
    framework.stale_module = others[0];
  } else if (path.empty()) {
    framework.unverified.push_back(
        sformat("{} has no compiled module {} for {} in {}", framework.title, module,
                python.version.empty() ? "this Python" : "Python " + python.version, directory));
  } else {
    framework.at_import.push_back({{path}});
  }
  return path;
}

void infer_build_from(Host& host, const std::string& path, Framework& framework)
{
  for (const std::string& name : ElfFile::open(host, path)->needed) {
    if (!framework.cuda) {
      framework.cuda = cuda_of_soname(name);
    }
    if (!framework.cudnn && library_stem(name) == "libcudnn") {
      framework.cudnn = version_suffix(name).first(1);
    }
  }
}

} // namespace cuenv
