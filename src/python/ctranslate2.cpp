// CTranslate2 has a static CUDA runtime and opens cuBLAS by name at the first GPU operation. It has
// no path to NVIDIA's wheels. Some releases also bundle cuDNN's dispatcher without its parts.

#include "catalog/libraries.hpp"
#include "python/framework.hpp"

namespace cuenv {

void model_ctranslate2(const PackageContext& context, Framework& framework)
{
  Host& host = context.host;
  import_extension(host, context.python, framework, framework.directory, "_ext");

  Strings engines = host.glob(framework.directory + ".libs", "libctranslate2*");
  append(engines, host.glob(context.python.prefix, "lib/libctranslate2.so.*"));
  if (engines.empty() || !ElfFile::open(host, engines[0])->is_sound()) {
    framework.unverified.push_back("no readable libctranslate2 lies beside " + framework.directory);
    return;
  }
  infer_build_from(host, engines[0], framework);
  if (const std::string cublas = name_in(host, engines[0], "libcublas.so"); !cublas.empty()) {
    framework.cuda = cuda_of_soname(cublas);
    framework.on_use.push_back({{cublas}, engines[0], Need::required, {}});
    framework.on_use.push_back({{"libnccl.so.2"}, engines[0], Need::optional, {}});
  }
  framework.is_gpu_build = framework.cuda || !framework.on_use.empty();
}

} // namespace cuenv
