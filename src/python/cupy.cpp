// CuPy has a static CUDA runtime, compiles its kernels with NVRTC and imports its modules for the
// other libraries on first use.

#include "python/framework.hpp"
#include "python/metadata.hpp"
#include "util/format.hpp"
#include "util/value.hpp"

namespace cuenv {
namespace {

// Each library has several modules of its name, such as cupy.cublas and cupy.cuda.cublas. A script
// that imports none of them may never call it.
Need need_for(const Imports& imports, const std::string& module)
{
  const std::string ending = sformat(".{}", before(base_name(module), "."));
  const bool is_imported = std::ranges::any_of(imports.certain, [&](const std::string& name) {
    return name.starts_with("cupy") && name.ends_with(ending);
  });
  return is_imported ? Need::required : Need::wanted;
}

} // namespace

void model_cupy(const PackageContext& context, Framework& framework)
{
  Host& host = context.host;
  const Python& python = context.python;
  const std::string site = dir_name(framework.directory);
  const std::string facts = host.read_file(framework.directory + "/_version.py", 4096).value_or("");
  const Value wheel =
      parse_json(host.read_file(framework.directory + "/.data/_wheel.json", 1 << 16).value_or(""));
  framework.version = python_value(facts, "__version__").value_or("");
  framework.cuda = Version::parse(leading_number(wheel["cuda"].text));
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
  for (const std::string& module : modules) {
    framework.on_use.push_back({{module}, "", need_for(context.imports, module)});
  }
}

} // namespace cuenv
