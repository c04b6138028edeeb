// PyTorch opens libtorch_global_deps.so globally, preloads NVIDIA's wheels by their paths, and then
// imports torch._C. What it preloads, and when, differs by release, so it is read from __init__.py.

#include "python/framework.hpp"
#include "python/metadata.hpp"
#include "util/format.hpp"

namespace cuenv {
namespace {

// What PyTorch does at a library that no wheel has.
enum class AtGap { goes_on, stops };

// The source names each preload by a folder and then a pattern such as "libcublas.so.*[0-9]".
std::vector<Step> preloads_in(Host& host, std::string_view source, const Python& python,
                              int cuda_major, AtGap at_gap)
{
  std::vector<Step> steps;
  const Strings literals = string_literals(source);
  for (size_t index = 1; index < literals.size(); ++index) {
    if (!literals[index].starts_with("lib") || !literals[index].ends_with(".so.*[0-9]")) {
      continue;
    }
    const std::string path =
        wheel_library(host, python, literals[index - 1], literals[index], cuda_major);
    if (!path.empty()) {
      steps.push_back({{path}, "", Need::optional});
    } else if (at_gap == AtGap::stops) {
      break;
    }
  }
  return steps;
}

// Each release from 2.0 on lists its preloads, and from 2.6 on makes some after a look at its maps.
bool has_known_preloads(std::string_view source, const Version& release)
{
  return (release < Version{2} || has(source, ".so.*[0-9]"))
         && (release < Version{2, 6}
             || has(after(source, "/proc/self/maps"), "_preload_cuda_deps("));
}

void add_global_dependencies(const PackageContext& context, bool has_wheels, Framework& framework)
{
  Host& host = context.host;
  const std::string path = framework.directory + "/__init__.py";
  const std::string source = host.read_file(path, 1 << 16).value_or("");
  if (has_wheels && !has_known_preloads(source, framework.release())) {
    framework.unread_sources.push_back(path);
  }
  const std::string_view on_success = before(after(source, "/proc/self/maps"), "except OSError");
  const auto preloads = [&](std::string_view text, AtGap at_gap) {
    return preloads_in(host, text, context.python, framework.cuda[0], at_gap);
  };
  framework.at_import.push_back({.names = {framework.directory + "/lib/libtorch_global_deps.so"},
                                 .mode = {.now = true, .global = true},
                                 .rescue = preloads(source, AtGap::goes_on)});
  const bool preloads_all = has(on_success, "_preload_cuda_deps(") && !has(on_success, ".so.*");
  const std::string_view listing = preloads_all ? std::string_view(source) : on_success;
  const AtGap at_gap = has(on_success, "required=False") ? AtGap::goes_on : AtGap::stops;
  append(framework.at_import, preloads(listing, at_gap));
}

} // namespace

void model_torch(const PackageContext& context, Framework& framework)
{
  Host& host = context.host;
  const std::string version_path = framework.directory + "/version.py";
  const std::string facts = host.read_file(version_path, 1 << 16).value_or("");
  const std::string lib = framework.directory + "/lib";
  const std::optional<std::string> cuda = python_value(facts, "cuda");
  framework.version = python_value(facts, "__version__").value_or("");
  framework.is_gpu_build = cuda != "None";
  framework.cuda = Version::parse(cuda.value_or(""));
  if (framework.is_gpu_build && !framework.cuda) {
    framework.unverified.push_back(
        sformat("{} does not say which CUDA PyTorch was built for", version_path));
  }
  infer_build_from(host, lib + "/libtorch_cuda.so", framework);
  const std::optional<Package>& wheel = framework.distribution;
  Version declared;
  if (wheel && framework.is_gpu_build && !is_from_conda(host, *wheel)) {
    declared = Metadata::of(host, *wheel).least_version_of("nvidia-cudnn").first(2);
    framework.cudnn =
        declared && declared.starts_with(framework.cudnn) ? declared : framework.cudnn;
  }

  const bool is_all_global = !context.environment.text("TORCH_USE_RTLD_GLOBAL").empty();
  if (!is_all_global && host.exists(lib + "/libtorch_global_deps.so")) {
    add_global_dependencies(context, /*has_wheels=*/declared.size() > 0, framework);
  }
  if (!import_extension(host, context.python, framework, framework.directory, "_C").empty()) {
    framework.at_import.back().mode = {.now = !is_all_global, .global = is_all_global};
  }
  for (const char* name : {"libtorch_cuda_linalg.so", "libcaffe2_nvrtc.so"}) {
    if (const std::string path = path_join(lib, name); host.exists(path)) {
      framework.on_use.push_back({{name}, lib + "/libtorch_cpu.so", Need::wanted, {.now = true}});
    }
  }
}

} // namespace cuenv
