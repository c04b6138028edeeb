// ONNX Runtime opens its CUDA provider when a session asks for it, and uses the CPU if that fails.
// The provider has no path to NVIDIA's wheels unless the script calls preload_dlls.

#include "catalog/libraries.hpp"
#include "catalog/releases.hpp"
#include "python/framework.hpp"
#include "python/metadata.hpp"
#include "util/format.hpp"

namespace cuenv {
namespace {

// The model, written as protocol buffers by hand, is MatMul(Conv(x, w), m).
constexpr const char* k_smoke_test = R"(
import numpy as np, onnxruntime as ort
def field(number, body):
    size = len(body)
    return bytes([number << 3 | 2] + ([size] if size < 128 else [size & 127 | 128, size >> 7])) + body
def node(op, a, b, out):
    return field(1, field(1, a) + field(1, b) + field(2, out) + field(4, op))
def tensor(number, name):
    return field(number, field(1, name) + field(2, field(1, b"\x08\x01")))
graph = node(b"Conv", b"x", b"w", b"c") + node(b"MatMul", b"c", b"m", b"y") + field(2, b"smoke")
graph += tensor(11, b"x") + tensor(11, b"w") + tensor(11, b"m") + tensor(12, b"y")
options = ort.SessionOptions()
options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
model = b"\x08\x07" + field(7, graph) + field(8, b"\x10\x0d")
session = ort.InferenceSession(model, options, providers=["CUDAExecutionProvider"])
if "CUDAExecutionProvider" not in session.get_providers():
    raise SystemExit("ONNX Runtime fell back to the CPU")
session.disable_fallback()
shapes = {"x": (1, 4, 8, 8), "w": (4, 4, 3, 3), "m": (6, 6)}
result = session.run(None, {name: np.ones(shape, "float32") for name, shape in shapes.items()})[0]
assert result.sum() == 31104, result.sum()
)";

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

void model_onnxruntime(const FrameworkContext& context, Framework& framework)
{
  Host& host = context.host;
  const std::string capi = framework.directory + "/capi";
  const std::string provider = capi + "/libonnxruntime_providers_cuda.so";
  const std::string facts = host.read_file(capi + "/build_and_package_info.py", 4096).value_or("");
  const std::optional<Package>& wheel = framework.distribution;
  framework.version = wheel ? wheel->version : python_value(facts, "__version__").value_or("");
  framework.gpu_package = "onnxruntime-gpu";
  framework.falls_back_to_cpu = true;
  framework.is_common_on_cpu = true;
  framework.smoke_test = k_smoke_test;
  framework.is_gpu_build = host.exists(provider);
  const std::string module =
      import_extension(host, context.python, framework, capi, "onnxruntime_pybind11_state");
  if (!framework.is_gpu_build) {
    return;
  }
  framework.cuda = Version::parse(python_value(facts, "cuda_version").value_or(""));
  infer_build_from(host, provider, framework);
  if (context.imports.preloads_dlls && framework.cuda >= Version{12}) {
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
