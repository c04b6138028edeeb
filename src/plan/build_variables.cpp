#include "plan/build_variables.hpp"

#include "catalog/libraries.hpp"
#include "shell/diff.hpp"
#include "util/format.hpp"

#include <algorithm>

namespace cuenv {
namespace {

// Variables that modules and container images set, with what each names below a toolkit's root.
constexpr std::pair<const char*, std::string_view> k_places[] = {
    {"CUDAToolkit_ROOT", ""},
    {"CUDATOOLKIT_ROOT", ""},
    {"CUDA_TOOLKIT_ROOT_DIR", ""},
    {"CUDA_TOOLKIT_ROOT", ""},
    {"CUDATOOLKIT_HOME", ""},
    {"CUDA_INSTALL_PATH", ""},
    {"CUDA_DIR", ""},
    {"CUDAROOT", ""},
    {"CUDA_BIN_PATH", "/bin"},
    {"CUDA_INC_PATH", "/include"},
    {"CUDA_LIB_PATH", "/lib64"},
    {"CUDACXX", "/bin/nvcc"},
    {"NVCC", "/bin/nvcc"},
    {"CUDA_NVCC_EXECUTABLE", "/bin/nvcc"},
};

// An entry of a search path, seen as a part of something installed.
struct Entry {
  enum class Holds { no_cuda, cuda_among_others, only_cuda };

  std::string root;
  std::string below; // "/lib64/stubs"; lib is spelt lib64
  Holds holds = Holds::no_cuda;
};

Entry classify(Host& host, const Toolchain& toolchain, const std::string& path)
{
  Entry entry{.root = host.real_path(host.absolute_path(path))};
  while (is_one_of(base_name(entry.root), {"bin", "include", "cccl", "lib", "lib64", "stubs",
                                           "cmake", "pkgconfig", "nvvm", "extras", "CUPTI"})) {
    const std::string name = base_name(entry.root);
    entry.below.insert(0, "/" + (name == "lib" ? "lib64" : name));
    entry.root = dir_name(entry.root);
  }
  bool has_cuda = false;
  bool has_other = false;
  for (const char* libraries :
       {"/lib64", "/lib", "/targets/x86_64-linux/lib", "/targets/sbsa-linux/lib"}) {
    for (const std::string& name : host.list_directory(entry.root + libraries)) {
      // A cuDNN apart from CUDA is in nobody's way unless the toolchain has one too.
      has_cuda |= is_pinned(name) && (!is_cudnn(name) || toolchain.cudnn);
      has_other |= kind_of(name) == LibraryKind::other && has(name, ".so");
    }
  }
  if (has_cuda) {
    entry.holds = has_other || entry.root == "/usr/local" ? Entry::Holds::cuda_among_others
                                                          : Entry::Holds::only_cuda;
  }
  return entry;
}

// The pin's counterpart takes the place of another toolkit's entry, so that a build which found
// CUDA this way still does. An entry with other things in it stays, behind that.
void filter_search_path(Host& host, Plan& plan, const std::string& name)
{
  const std::string inherited = plan.environment.text(name);
  const std::string& home = plan.view->cuda_home;
  Strings entries;
  for (const std::string& path : split(inherited, ":")) {
    const Entry entry = path.empty() ? Entry() : classify(host, *plan.selection.toolchain, path);
    if (entry.holds == Entry::Holds::no_cuda || is_within(entry.root, host.real_path(home))) {
      entries.push_back(path);
      continue;
    }
    if (host.exists(home + entry.below)) {
      append_unique(entries, home + entry.below);
    }
    if (entry.holds == Entry::Holds::cuda_among_others) {
      entries.push_back(path);
    }
  }
  if (const std::string filtered = join(entries, ":"); filtered != inherited) {
    plan.environment.set(name, entries.empty() ? std::nullopt : std::optional(filtered));
  }
}

void redirect_places(Plan& plan)
{
  const Profile& profile = plan.intent.profile;
  for (const auto& [name, below] : k_places) {
    const std::string value = plan.environment.text(name);
    // One that names clang, or has a compiler cache in front, is a choice of another kind.
    const bool names_toolkit =
        value.starts_with('/')
        && (below != "/bin/nvcc" || (base_name(value) == "nvcc" && !has(value, " /")));
    const bool is_wanted = profile.compiler && value.empty() && std::string_view(name) == "CUDACXX";
    if ((names_toolkit || is_wanted) && !profile.env.contains(name)) {
      plan.environment.set(name, plan.view->cuda_home + std::string(below));
    }
  }
}

void set_unless_set(Environment& environment, const char* name, const std::string& value)
{
  if (environment.text(name).empty()) {
    environment.set(name, value);
  }
}

// nvcc's wrapper sees to nvcc itself. PyTorch holds CXX against CUDA's limit, and a program is best
// linked by the compiler that built all of it.
void name_host_compiler(const std::string& directory, Environment& environment)
{
  set_unless_set(environment, "CUDAHOSTCXX", directory + "/g++");
  if (environment.text("CC").empty() && environment.text("CXX").empty()) {
    environment.set("CC", directory + "/gcc");
    environment.set("CXX", directory + "/g++");
  }
}

void name_architectures(const std::vector<Architecture>& architectures, Environment& environment)
{
  Strings for_cmake; // which builds PTX as well for a bare number
  Strings for_torch;
  for (const auto& [capability, suffix, keeps_ptx] : architectures) {
    append_unique(for_cmake, sformat("{}{}", capability, suffix));
    append_unique(for_torch, dotted(capability) + suffix + (keeps_ptx ? "+PTX" : ""));
  }
  set_unless_set(environment, "CUDAARCHS", join(for_cmake, ";"));
  set_unless_set(environment, "TORCH_CUDA_ARCH_LIST", join(for_torch, ";"));
}

} // namespace

void set_build_variables(Host& host, Plan& plan)
{
  const Profile& profile = plan.intent.profile;
  if (!profile.cuda_arch.empty()) {
    name_architectures(profile.cuda_arch, plan.environment);
  }
  if (!plan.view) {
    return;
  }
  for (const std::string& name : build_search_paths()) {
    if (!profile.env.contains(name)) {
      filter_search_path(host, plan, name);
    }
  }
  // Without an nvcc of its own the pin has nothing to put in the place of another's.
  if (plan.selection.toolchain->compiler) {
    redirect_places(plan);
  }
  if (!plan.view->host_compilers.empty()) {
    name_host_compiler(plan.view->host_compilers, plan.environment);
  }
}

} // namespace cuenv
