// ONNX Runtime opens its CUDA provider when a session asks for it, and uses the CPU if that fails.
// The provider has no path to NVIDIA's wheels unless the script calls preload_dlls.

#include "catalog/libraries.hpp"
#include "python/framework.hpp"
#include "python/metadata.hpp"

namespace cuenv {
namespace {

void add_preloads(Host& host, const Python& python, Framework& framework)
{
  Strings sonames;
  for (const char* stem :
       {"libcublasLt", "libcublas", "libnvrtc", "libcurand", "libcufft", "libcudart"}) {
    sonames.push_back(soname_in(stem, framework.cuda));
  }
  sonames.emplace_back("libcudnn.so.9");
  std::erase(sonames, "");
  for (const std::string& soname : sonames) {
    const std::string path = wheel_library(host, python, soname, framework.cuda[0]);
    framework.at_import.push_back({{path.empty() ? soname : path}, "", Need::optional});
  }
}

} // namespace

void model_onnxruntime(const PackageContext& context, Framework& framework)
{
  Host& host = context.host;
  const std::string capi = framework.directory + "/capi";
  const std::string provider = capi + "/libonnxruntime_providers_cuda.so";
  const std::string facts = host.read_file(capi + "/build_and_package_info.py", 4096).value_or("");
  const std::optional<Package>& wheel = framework.distribution;
  framework.version = wheel ? wheel->version : python_value(facts, "__version__").value_or("");
  framework.is_gpu_build = host.exists(provider);
  const std::string module =
      import_extension(host, context.python, framework, capi, "onnxruntime_pybind11_state");
  if (!framework.is_gpu_build) {
    return;
  }
  framework.cuda = Version::parse(python_value(facts, "cuda_version").value_or(""));
  infer_build_from(host, provider, framework);
  if (contains(context.imports.mentions, k_preload_dlls) && framework.cuda >= Version{12}) {
    add_preloads(host, context.python, framework);
  }
  framework.on_use.push_back({{capi + "/libonnxruntime_providers_shared.so"},
                              module,
                              Need::required,
                              {.now = true, .global = true}});
  framework.on_use.push_back({{provider}, module});
  // Newer providers open cuDNN and cuFFT by name, and do without the operators that need them.
  if (!framework.cudnn && framework.cuda >= Version{12}) {
    framework.cudnn = {9};
    framework.on_use.push_back({{"libcudnn.so.9", "libcudnn.so"}, provider, Need::wanted});
    framework.on_use.push_back(
        {{soname_in("libcufft", framework.cuda), "libcufft.so"}, provider, Need::optional});
  }
}

} // namespace cuenv
