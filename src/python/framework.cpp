#include "python/framework.hpp"

#include "catalog/libraries.hpp"
#include "catalog/releases.hpp"
#include "util/format.hpp"

namespace cuenv {
namespace {

struct Model {
  const char* name;
  const char* title;
  const char* distributions; // those that may have installed it, the likeliest first
  void (*fill)(const FrameworkContext&, Framework&);
};

constexpr Model k_models[] = {
    {"torch", "PyTorch", "torch", model_torch},
    {"tensorflow", "TensorFlow", "tensorflow-gpu tensorflow tensorflow-cpu tf-nightly",
     model_tensorflow},
    {"jax", "JAX", "jax", model_jax},
    {"cupy", "CuPy", "cupy-cuda13x cupy-cuda12x cupy-cuda11x cupy", model_cupy},
    {"onnxruntime", "ONNX Runtime", "onnxruntime-gpu onnxruntime", model_onnxruntime},
    {"ctranslate2", "CTranslate2", "ctranslate2", model_ctranslate2},
};

// The first of the named distributions that lies beside a package's directory.
std::optional<Package> distribution_beside(const Python& python, const std::string& directory,
                                           const Strings& names)
{
  for (const std::string& name : names) {
    for (const Package& package : python.distributions) {
      if (package.name == name && dir_name(package.record) == dir_name(directory)) {
        return package;
      }
    }
  }
  return std::nullopt;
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

std::vector<Framework> find_frameworks(const FrameworkContext& context)
{
  Host& host = context.host;
  std::vector<Framework> frameworks;
  for (const Model& model : k_models) {
    Framework framework{.name = model.name,
                        .title = model.title,
                        .directory = context.python.package_directory(host, model.name),
                        .gpu_package = model.name};
    if (!framework.directory.empty()) {
      framework.distribution =
          distribution_beside(context.python, framework.directory, words(model.distributions));
      model.fill(context, framework);
      if (!framework.stale_module.empty()) {
        framework.on_use.clear(); // it never gets that far
      }
      frameworks.push_back(std::move(framework));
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
    framework.unverified.push_back(sformat("{} has no compiled module {} for Python {} in {}",
                                           framework.title, module, python.version, directory));
  } else {
    framework.at_import.push_back({{path}});
  }
  return path;
}

bool is_from_conda(Host& host, const Package& distribution)
{
  return distribution.record.ends_with(".egg-info")
         || trim(host.read_file(distribution.record + "/INSTALLER", 64).value_or("")) == "conda";
}

std::string wheel_library(Host& host, const Python& python, std::string_view folder,
                          std::string_view pattern, int cuda_major)
{
  for (const std::string& entry : python.path) {
    for (const std::string& place :
         {sformat("nvidia/{}", folder), sformat("nvidia/cu{}", cuda_major), std::string(folder)}) {
      if (const Strings found = host.glob(entry, sformat("{}/lib/{}", place, pattern));
          !found.empty()) {
        return found[0];
      }
    }
  }
  return {};
}

std::string wheel_library(Host& host, const Python& python, const std::string& soname,
                          int cuda_major)
{
  return wheel_library(host, python, replace_all(component_of(soname)->wheel, "-", "_"), soname,
                       cuda_major);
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
