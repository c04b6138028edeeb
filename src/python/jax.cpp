// JAX's CUDA plug-in preloads NVIDIA's wheels by their paths, checks each library's version through
// its _versions module, which opens them by name, and falls back to the CPU if that fails.

#include "catalog/libraries.hpp"
#include "python/framework.hpp"
#include "python/metadata.hpp"
#include "util/format.hpp"

namespace cuenv {
namespace {

// The plug-in's source has a line _load("folder", ["libname.so.N", ...]) for each preload.
void add_preloads(Host& host, const Python& python, const std::string& plugin, Framework& framework)
{
  const std::string source = host.read_file(plugin + "/__init__.py", 1 << 16).value_or("");
  bool has_preloads = false;
  for (const std::string& line : words(source, "\n")) {
    const Strings literals = trim(line).starts_with("_load(") ? string_literals(line) : Strings();
    has_preloads = has_preloads || literals.size() > 1;
    for (size_t index = 1; index < literals.size(); ++index) {
      if (const std::string path = wheel_library(host, python, literals[0], literals[index], 0);
          !path.empty()) {
        framework.at_import.push_back({{path}, "", Need::optional});
      }
    }
  }
  if (!has_preloads && framework.release() >= Version{0, 6, 2}) {
    framework.unread_sources.push_back(plugin + "/__init__.py");
  }
}

void add_opens(Framework& framework, const std::string& checker, const std::string& runtime)
{
  const auto open = [&](const std::string& name, const std::string& caller, Need need) {
    if (!name.empty()) {
      framework.on_use.push_back({{name}, caller, need, {}});
    }
  };
  for (const char* stem : {"libcudart", "libcufft", "libcupti", "libcublas", "libcusparse"}) {
    open(soname_in(stem, framework.cuda), checker, Need::required);
  }
  open(framework.cudnn ? sformat("libcudnn.so.{}", framework.cudnn[0]) : "", checker,
       Need::required);
  open(soname_in("libcublasLt", framework.cuda), runtime, Need::required);
  open(soname_in("libcusolver", framework.cuda), checker, Need::wanted); // it is not checked
  open("libnccl.so.2", runtime, Need::optional);
}

// Before the plug-ins, CUDA was in jaxlib itself, with a version such as 0.4.13+cuda12.cudnn89.
void model_monolith(Host& host, const Python& python, const Package& jaxlib,
                    const std::string& directory, Framework& framework)
{
  framework.cuda = Version::parse(leading_number(after(jaxlib.version, "+cuda")));
  framework.cuda = framework.cuda == Version{11} ? Version{11, 8} : framework.cuda;
  if (const int64_t cudnn = parse_integer(after(jaxlib.version, "cudnn")).value_or(0);
      cudnn >= 80 && cudnn < 100) {
    framework.cudnn = {static_cast<int>(cudnn / 10), static_cast<int>(cudnn % 10)};
  }
  const std::string runtime = python.extension(host, directory, "xla_extension");
  add_opens(framework, runtime, runtime);
}

} // namespace

void model_jax(const PackageContext& context, Framework& framework)
{
  Host& host = context.host;
  const Python& python = context.python;
  const Package* jax = python.distribution("jax");
  const Package* jaxlib = python.distribution("jaxlib");
  const std::string jaxlib_directory = python.package_directory(host, "jaxlib");
  framework.version = jax ? jax->version : "";
  const bool is_recent = !python.extension(host, jaxlib_directory, "_jax").empty();
  import_extension(host, python, framework, jaxlib_directory, is_recent ? "_jax" : "xla_extension");

  std::string plugin;
  for (const std::string& entry : python.path) {
    if (const Strings found = host.glob(entry, "jax_plugins/xla_cuda[0-9]*");
        plugin.empty() && !found.empty()) {
      plugin = found.back();
    }
  }
  if (plugin.empty()) {
    framework.is_gpu_build = jaxlib && host.is_directory(jaxlib_directory + "/cuda")
                             && !host.glob(jaxlib_directory, "cuda/*.so").empty();
    if (framework.is_gpu_build) {
      model_monolith(host, python, *jaxlib, jaxlib_directory, framework);
    }
  } else {
    framework.cuda = Version::parse(after(base_name(plugin), "xla_cuda"));
    const Package* kernels = python.distribution(sformat("jax-cuda{}-plugin", framework.cuda[0]));
    const Version declared =
        kernels ? Metadata::of(host, *kernels).least_version_of("nvidia-cudnn") : Version();
    framework.cudnn = declared.first(kernels && is_from_conda(host, *kernels) ? 1 : 2);
    framework.least_ptxas = {11, 8};
    add_preloads(host, python, plugin, framework);
    const std::string kernels_directory =
        sformat("{}/jax_cuda{}_plugin", dir_name(dir_name(plugin)), framework.cuda[0]);
    const std::string checker =
        import_extension(host, python, framework, kernels_directory, "_versions");
    // Without the other half of the plug-in, its check of the versions fails.
    if (!host.is_directory(kernels_directory) && !host.is_directory(jaxlib_directory + "/cuda")) {
      framework.at_import.push_back({{kernels_directory + "/_versions.so"}});
      framework.lacks_part = true;
    }
    const std::string runtime = plugin + "/xla_cuda_plugin.so";
    framework.at_import.push_back({{runtime}, "", Need::required, {}});
    framework.compiler_host = runtime;
    add_opens(framework, checker, runtime);
  }
  if (framework.is_gpu_build && (!framework.cuda || !framework.cudnn)) {
    framework.unverified.emplace_back(
        "JAX's metadata does not say which CUDA and cuDNN it was built for");
  }
}

} // namespace cuenv
