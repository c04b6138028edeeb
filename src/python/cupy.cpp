// CuPy has a static CUDA runtime, compiles its kernels with NVRTC and opens the other libraries on
// first use. From version 14 it asks cuda-pathfinder, which looks in wheels, in the conda prefix,
// by name and in CUDA_HOME, in that order.

#include "catalog/libraries.hpp"
#include "catalog/releases.hpp"
#include "python/framework.hpp"
#include "python/metadata.hpp"
#include "util/format.hpp"
#include "util/value.hpp"

namespace cuenv {
namespace {

constexpr const char* k_smoke_test = R"(
import cupy
from cupyx.scipy.ndimage import convolve
ones = lambda *shape: cupy.ones(shape, dtype="float32")
results = float((ones(8, 8) @ ones(8, 8)).sum()), float(convolve(ones(8, 8), ones(3, 3)).sum())
assert results == (512, 576), results
)";

Step open_by_pathfinder(const FrameworkContext& context, const std::string& soname, int cuda_major)
{
  Step step{.mode = {.now = true, .global = true}};
  const std::string conda = context.environment.text("CONDA_PREFIX");
  if (std::string path = wheel_library(context.host, context.python, soname, cuda_major);
      !path.empty()) {
    step.names = {std::move(path)};
  } else if (!conda.empty()) {
    step.names = context.host.glob(conda, "lib/" + soname);
  }
  if (step.names.empty()) {
    step.names = {soname};
    step.fallbacks = {{"CUDA_HOME", "lib*/" + soname}, {"CUDA_PATH", "lib*/" + soname}};
  }
  return step;
}

} // namespace

void model_cupy(const FrameworkContext& context, Framework& framework)
{
  Host& host = context.host;
  const Python& python = context.python;
  const std::string site = dir_name(framework.directory);
  const std::string facts = host.read_file(framework.directory + "/_version.py", 4096).value_or("");
  const Value wheel =
      parse_json(host.read_file(framework.directory + "/.data/_wheel.json", 1 << 16).value_or(""));
  framework.version = python_value(facts, "__version__").value_or("");
  framework.cuda = Version::parse(leading_number(wheel["cuda"].text));
  framework.smoke_test = k_smoke_test;
  import_extension(host, python, framework, framework.directory + "/_core", "core");

  Strings modules;
  for (const char* name : {"cublas", "curand", "cusparse", "cusolver"}) {
    modules.push_back(python.extension(host, site + "/cupy_backends/cuda/libs", name));
  }
  modules.push_back(python.extension(host, framework.directory + "/cuda", "cufft"));
  std::erase(modules, "");
  for (const std::string& module : modules) {
    infer_build_from(host, module, framework);
  }
  if (!framework.cuda) {
    framework.unverified.push_back(
        sformat("{} does not say which CUDA CuPy was built for", framework.directory));
    return;
  }
  framework.gpu_package = sformat("cupy-cuda{}x", framework.cuda[0]);

  const bool has_pathfinder = framework.release() >= Version{14};
  const Version series = framework.cuda == Version{11} ? Version{11, 8} : framework.cuda;
  // Pathfinder opens a library's dependencies before it.
  for (const char* stem : {"libnvrtc", "libcublasLt", "libcublas", "libcurand", "libnvJitLink",
                           "libcusparse", "libcusolver", "libcufft"}) {
    const std::string soname = soname_in(stem, series);
    const bool is_compiler = soname.starts_with("libnvrtc");
    if (!soname.empty() && (has_pathfinder || is_compiler)) {
      Step step = has_pathfinder ? open_by_pathfinder(context, soname, series[0]) : Step{{soname}};
      step.need = is_compiler ? Need::required : Need::wanted;
      framework.on_use.push_back(std::move(step));
    }
  }
  for (const std::string& module : modules) {
    framework.on_use.push_back({{module}, "", Need::wanted});
  }
}

} // namespace cuenv
