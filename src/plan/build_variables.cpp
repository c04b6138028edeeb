#include "plan/build_variables.hpp"

#include "catalog/gpus.hpp"
#include "catalog/libraries.hpp"
#include "shell/diff.hpp"
#include "toolchain/compiler.hpp"
#include "util/format.hpp"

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
    const bool has_counterpart = host.exists(home + entry.below);
    if (has_counterpart) {
      append_unique(entries, home + entry.below);
    }
    // Any toolkit's stub of the driver is better than none.
    if (entry.holds == Entry::Holds::cuda_among_others
        || (!has_counterpart && entry.below.ends_with("/stubs"))) {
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
    const std::string path = below == "/bin/nvcc" ? nvcc_named_in(value) : value;
    const bool is_wanted = profile.compiler && value.empty() && std::string_view(name) == "CUDACXX";
    if ((path.starts_with('/') || is_wanted) && !profile.env.contains(name)) {
      plan.environment.set(name,
                           plan.view->cuda_home + std::string(below) + value.substr(path.size()));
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
void name_host_compiler(Plan& plan)
{
  const std::string& directory = plan.view->host_compilers;
  set_unless_set(plan.environment, "CC", directory + "/gcc");
  set_unless_set(plan.environment, "CXX", directory + "/g++");
  // This would beat a project's own CMAKE_CUDA_HOST_COMPILER, but without it CMake needs a g++ on
  // PATH to link with.
  if (!plan.selection.host_compilers->usual) {
    set_unless_set(plan.environment, "CUDAHOSTCXX", directory + "/g++");
  }
}

// A project may have machines that only another of its profiles serves, and naming one of those
// would fail every build.
std::vector<Architecture> architectures_of(const Plan& plan)
{
  const Profile& profile = plan.intent.profile;
  if (!profile.cuda_arch.empty()) {
    return profile.cuda_arch;
  }
  const std::optional<Toolchain>& toolchain = plan.selection.toolchain;
  std::vector<Architecture> architectures;
  for (const int capability : profile.capabilities_of_machines) {
    if (!toolchain || builds_for(toolchain->cuda.version, capability)) {
      architectures.push_back({.capability = capability});
    }
  }
  return architectures;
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
  if (const std::vector<Architecture> architectures = architectures_of(plan);
      !architectures.empty()) {
    name_architectures(architectures, plan.environment);
  }
  if (!plan.view) {
    return;
  }
  // Libraries that cuenv has chosen by itself, and that build nothing, leave builds as they are.
  const bool has_a_say =
      profile.pins_cuda() || profile.compiler || plan.selection.toolchain->compiler;
  for (const std::string& name : build_search_paths()) {
    if (has_a_say && !profile.env.contains(name)) {
      filter_search_path(host, plan, name);
    }
  }
  // Without an nvcc of its own the pin has nothing to put in the place of another's.
  if (plan.selection.toolchain->compiler) {
    redirect_places(plan);
  }
  if (!plan.view->host_compilers.empty()) {
    name_host_compiler(plan);
  }
}

} // namespace cuenv
