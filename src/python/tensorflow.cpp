// TensorFlow links to CUDA up to 1.13. Later it opens each library by its bare soname when it first
// lists devices, and if one is missing it logs a warning and trains on the CPU.

#include "catalog/libraries.hpp"
#include "catalog/releases.hpp"
#include "python/framework.hpp"
#include "python/metadata.hpp"
#include "util/format.hpp"

namespace cuenv {
namespace {

// The official wheels, for what their files do not say. A row holds until the next.
struct Build {
  const char* since;
  const char* cuda;
  const char* cudnn;
};

constexpr Build k_builds[] = {
    {"1.5", "9.0", "7.0"},   {"1.13", "10.0", "7.4"}, {"2.1", "10.1", "7.6"},
    {"2.4", "11.0", "8.0"},  {"2.5", "11.2", "8.1"},  {"2.12", "11.8", "8.6"},
    {"2.14", "11.8", "8.7"}, {"2.15", "12.2", "8.9"}, {"2.16", "12.3", "8.9"},
    {"2.18", "12.5", "9.3"},
};

struct Opened {
  const char* stem;
  const char* macro; // in cuda_config.h
};

constexpr Opened k_opened[] = {
    {"libcudart", "CUDART"},     {"libcublas", "CUBLAS"}, {"libcublasLt", "CUBLAS"},
    {"libcufft", "CUFFT"},       {"libcurand", "CURAND"}, {"libcusolver", "CUSOLVER"},
    {"libcusparse", "CUSPARSE"}, {"libcudnn", "CUDNN"},   {"libcupti", "CUPTI"},
};

constexpr const char* k_smoke_test = R"(
import tensorflow as tf
if not tf.config.list_physical_devices("GPU"):
    raise SystemExit("TensorFlow sees no GPU")
tf.config.set_soft_device_placement(False)
with tf.device("/GPU:0"):
    product = tf.matmul(tf.ones([8, 8]), tf.ones([8, 8]))
    image = tf.nn.conv2d(tf.ones([1, 8, 8, 4]), tf.ones([3, 3, 4, 4]), 1, "VALID")
    results = float(tf.reduce_sum(product)), float(tf.reduce_sum(image))
assert "GPU" in image.device and results == (512, 5184), (image.device, results)
)";

std::string macro(std::string_view config, std::string_view name)
{
  return std::string(before(after(config, sformat("#define TF_{}_VERSION \"", name)), "\""));
}

Version version_in(std::string_view info, const std::string& key)
{
  return Version::parse(
      python_value(info, key).value_or(python_value(info, key + "_number").value_or("")));
}

void refine_from_wheel(Host& host, const Package& wheel, const Version& release,
                       Framework& framework)
{
  const Build* known = nullptr;
  for (const Build& build : k_builds) {
    known = release >= Version::parse(build.since) ? &build : known;
  }
  if (!known) {
    return;
  }
  if (framework.cuda.size() < 2 && Version::parse(known->cuda).starts_with(framework.cuda)
      && release < Version{2, 19}) {
    framework.cuda = Version::parse(known->cuda);
  }
  const Version declared = Metadata::of(host, wheel).least_version_of("nvidia-cudnn").first(2);
  const Version cudnn = declared ? declared : Version::parse(known->cudnn);
  if (framework.cuda[0] == Version::parse(known->cuda)[0]
      && cudnn.starts_with(framework.cudnn.first(1))) {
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

void model_tensorflow(const FrameworkContext& context, Framework& framework)
{
  Host& host = context.host;
  const std::optional<Package>& wheel = framework.distribution;
  framework.version = wheel ? wheel->version : "";
  const Version release = framework.release();
  framework.gpu_package = release && release < Version{2, 1} ? "tensorflow-gpu" : "tensorflow";
  framework.abi_markers = {"10tensorflow", "3tsl", "4absl"};
  framework.smoke_test = k_smoke_test;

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
    refine_from_wheel(host, *wheel, release, framework);
  }
  if (is_cuda != "True" || soname_in("libcudart", framework.cuda).empty()) {
    framework.unverified.push_back(
        sformat("{} does not say which CUDA TensorFlow was built for", info_path));
  }
  framework.falls_back_to_cpu = !release || release >= Version{1, 14};
  if (framework.cuda && framework.falls_back_to_cpu) {
    add_opens(framework, release, config, opener_of(host, module, directory));
  }
  if (framework.cuda >= Version{11}) {
    framework.compiler = Framework::Compiler::with_fallback;
  }
}

} // namespace cuenv
