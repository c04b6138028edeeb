// TensorFlow links to CUDA up to 1.13. Later it opens each library by its bare soname when it first
// lists devices, and if one is missing it logs a warning and trains on the CPU.

#include "catalog/libraries.hpp"
#include "python/framework.hpp"
#include "python/metadata.hpp"
#include "util/format.hpp"

namespace cuenv {
namespace {

struct Opened {
  const char* stem;
  const char* macro; // in cuda_config.h
};

constexpr Opened k_opened[] = {
    {"libcudart", "CUDART"},     {"libcublas", "CUBLAS"}, {"libcublasLt", "CUBLAS"},
    {"libcufft", "CUFFT"},       {"libcurand", "CURAND"}, {"libcusolver", "CUSOLVER"},
    {"libcusparse", "CUSPARSE"}, {"libcudnn", "CUDNN"},   {"libcupti", "CUPTI"},
};

std::string macro(std::string_view config, std::string_view name)
{
  return std::string(before(after(config, sformat("#define TF_{}_VERSION \"", name)), "\""));
}

Version version_in(std::string_view info, const std::string& key)
{
  return Version::parse(
      python_value(info, key).value_or(python_value(info, key + "_number").value_or("")));
}

void refine_from_wheel(Host& host, const Package& wheel, const CatalogEntry::Build& known,
                       Framework& framework)
{
  if (framework.cuda.size() < 2 && known.cuda.starts_with(framework.cuda)) {
    framework.cuda = known.cuda;
  }
  const Version declared = Metadata::of(host, wheel).least_version_of("nvidia-cudnn").first(2);
  const Version cudnn = declared ? declared : known.cudnn;
  if (framework.cuda[0] == known.cuda[0] && cudnn.starts_with(framework.cudnn.first(1))) {
    framework.cudnn = cudnn;
  }
}

// Several files can hold the code that opens CUDA; the first in the lookup scope is the one used.
std::string opener_of(Host& host, const std::string& module, const std::string& directory)
{
  Strings files = host.glob(directory, "libtensorflow_cc.so.[0-9]");
  append(files, host.glob(directory, "libtensorflow_framework.so.[0-9]"));
  files.insert(files.begin(), module);
  for (const std::string& path : files) {
    const Symbols symbols(*ElfFile::open(host, path));
    for (const char* space : {"3tsl", "15stream_executor"}) {
      if (!symbols.data_of(sformat("_ZN{}8internal9DsoLoader22TryDlopenCUDALibrariesEv", space))
               .empty()) {
        return path;
      }
    }
  }
  return files.back();
}

void add_opens(Framework& framework, const Version& release, std::string_view config,
               const std::string& opener)
{
  for (const auto& [stem, name] : k_opened) {
    const std::string_view library = stem;
    std::string suffix = macro(config, name);
    if (suffix.empty() && library == "libcudnn") {
      suffix = framework.cudnn.first(1).text();
    }
    const std::string soname =
        suffix.empty() ? soname_in(stem, framework.cuda) : sformat("{}.so.{}", stem, suffix);
    const bool is_optional =
        library == "libcupti" || (library == "libcurand" && release >= Version{2, 14});
    if (!soname.empty() && (library != "libcublasLt" || framework.cuda >= Version{11})) {
      framework.on_use.push_back(
          {{soname}, opener, is_optional ? Need::optional : Need::required, {}});
    }
  }
  if (framework.cuda >= Version{12}) {
    framework.on_use.push_back({{"libnccl.so.2"}, opener, Need::optional, {}});
  }
}

} // namespace

void model_tensorflow(const PackageContext& context, const CatalogEntry& entry,
                      Framework& framework)
{
  Host& host = context.host;
  const std::optional<Package>& wheel = framework.distribution;
  const Version release = framework.release();
  framework.gpu_package = release && release < Version{2, 1} ? "tensorflow-gpu" : "tensorflow";

  // From 1.15 to 2.1 the package is a shell around tensorflow_core.
  const std::string core = framework.directory + "_core";
  const std::string directory = host.is_directory(core + "/python") ? core : framework.directory;
  const std::string module = import_extension(host, context.python, framework,
                                              directory + "/python", "_pywrap_tensorflow_internal");

  const std::string info_path = directory + "/python/platform/build_info.py";
  const std::string info = host.read_file(info_path, 1 << 16).value_or("");
  const std::optional<std::string> is_cuda = python_value(info, "is_cuda_build");
  if (is_cuda == "False") {
    framework.is_gpu_build = false;
    return;
  }
  const std::string config =
      host.read_file(host.first_existing(
                         directory, {"include/external/local_config_cuda/cuda/cuda/cuda_config.h",
                                     "include/third_party/gpus/cuda/cuda_config.h"}),
                     1 << 16)
          .value_or("");
  framework.cuda = version_in(info, "cuda_version");
  // The newest builds leave it out of build_info.py, and 1.15 gives only its major there.
  if (const Version configured = Version::parse(macro(config, "CUDA"));
      configured.size() > framework.cuda.size()) {
    framework.cuda = configured;
  }
  framework.cudnn = version_in(info, "cudnn_version");
  framework.cudnn = framework.cudnn ? framework.cudnn : Version::parse(macro(config, "CUDNN"));
  infer_build_from(host, module, framework);
  if (is_cuda == "True" && wheel && !is_from_conda(host, *wheel)) {
    for (const CatalogEntry::Build& known : entry.for_release(release).builds) {
      refine_from_wheel(host, *wheel, known, framework);
    }
  }
  if (is_cuda != "True" || soname_in("libcudart", framework.cuda).empty()) {
    framework.unverified.push_back(
        sformat("{} does not say which CUDA TensorFlow was built for", info_path));
  }
  framework.falls_back_to_cpu = !release || release >= Version{1, 14};
  if (framework.cuda && framework.falls_back_to_cpu) {
    add_opens(framework, release, config, opener_of(host, module, directory));
  }
}

} // namespace cuenv
