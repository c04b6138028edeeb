#include "toolchain/discovery.hpp"

#include "catalog/libraries.hpp"
#include "elf/system.hpp"
#include "host/directories.hpp"
#include "host/process.hpp"
#include "toolchain/store.hpp"

#include <deque>
#include <set>

namespace cuenv {
namespace {

// Each root is read once for a host, however many searches lead to it.
struct InstallationsByRoot {
  std::deque<Installation> installations;
  std::map<std::pair<std::string, Source>, std::vector<const Installation*>> by_root;
};

Strings values_of(Host& host, const Environment& environment,
                  std::initializer_list<const char*> names)
{
  Strings values;
  for (const char* name : names) {
    if (const std::string value = environment.text(name); !value.empty()) {
      values.push_back(host.absolute_path(value));
    }
  }
  return values;
}

Strings matching(Host& host, const std::string& directory, std::string_view patterns)
{
  Strings paths;
  for (const std::string& pattern : words(patterns)) {
    append(paths, host.glob(directory, pattern));
  }
  return paths;
}

Strings inherited_roots(Host& host, const Environment& environment)
{
  Strings roots;
  for (const std::string& directory : words(environment.text("LD_LIBRARY_PATH"), ":;")) {
    const Strings names = host.list_directory(directory);
    if (base_name(tidy_path(directory)) != "stubs" && std::ranges::any_of(names, is_pinned)) {
      roots.push_back(root_of_library_directory(host, directory));
    }
  }
  if (const std::string nvcc = find_program(host, "nvcc", environment); !nvcc.empty()) {
    roots.push_back(dir_name(dir_name(host.real_path(nvcc))));
  }
  return roots;
}

Strings conda_prefixes(Host& host, const Environment& environment)
{
  Strings prefixes = values_of(host, environment, {"CONDA_PREFIX"});
  Strings bases = values_of(host, environment, {"MAMBA_ROOT_PREFIX"});
  for (const std::string& conda : values_of(host, environment, {"CONDA_EXE"})) {
    bases.push_back(dir_name(dir_name(conda)));
  }
  if (const std::string home = home_directory(host); !home.empty()) {
    append(prefixes, words(host.read_file(home + "/.conda/environments.txt").value_or(""), "\r\n"));
    append(bases, matching(host, home,
                           ".conda miniconda3 anaconda3 miniforge3 mambaforge micromamba"
                           " .local/share/mamba"));
  }
  append(bases, matching(host, "/opt", "conda"));
  for (const std::string& base : bases) {
    prefixes.push_back(base);
    append(prefixes, host.glob(base, "envs/*"));
  }
  for (const std::string& directory : words(environment.text("CONDA_ENVS_PATH"), ":")) {
    append(prefixes, host.glob(directory, "*"));
  }
  // conda may have registered an install of ours that is not finished.
  std::erase_if(prefixes, [&](const std::string& prefix) {
    return !host.is_directory(prefix + "/conda-meta") || !stored_toolchain_of(host, prefix).empty();
  });
  return prefixes;
}

Strings distribution_roots(Host& host)
{
  Strings roots{"/usr"};
  for (const char* prefix : {"libcudart.so", "libcudnn.so"}) {
    for (const std::string& path : LoaderSystem::native(host).cache.paths_of(prefix)) {
      roots.push_back(root_of_library_directory(host, dir_name(path)));
    }
  }
  return roots;
}

// Two roots can lead to one installation, as /usr/local/cuda and /usr/local/cuda-12.4 do.
void drop_repeats(Host& host, std::vector<const Installation*>& installations)
{
  std::set<std::string> seen;
  std::erase_if(installations, [&](const Installation* each) {
    return !seen.insert(host.real_path(each->libraries.begin()->second)).second;
  });
}

} // namespace

Strings Discovery::roots_of(Source source) const
{
  // What else this user has is of no use to those whom a site's store is filled for.
  if (source != Source::store && is_store_named(m_host)) {
    return {};
  }
  switch (source) {
  case Source::profile:
    return {};
  case Source::environment:
    return m_places.own_roots;
  case Source::store:
    return entries_of_store(m_host);
  case Source::variable:
    return values_of(m_host, m_places.environment,
                     {"CUDA_HOME", "CUDA_PATH", "CUDNN_HOME", "CUDNN_PATH", "CUDNN_ROOT"});
  case Source::inherited_path:
    return inherited_roots(m_host, m_places.environment);
  case Source::conda:
    return conda_prefixes(m_host, m_places.environment);
  case Source::usr_local:
    return matching(m_host, "/usr/local", "cuda?* cuda cudnn*");
  case Source::opt:
    return matching(m_host, "/opt",
                    "cuda* cudnn* cuda/[0-9]* cudnn/[0-9]* nvidia/cuda* nvidia/cudnn*");
  case Source::hpc_sdk: {
    Strings roots = m_host.glob("/opt/nvidia/hpc_sdk", "Linux_*/*/cuda/[0-9]*");
    for (const std::string& sdk : values_of(m_host, m_places.environment, {"NVHPC_ROOT"})) {
      append(roots, m_host.glob(sdk, "cuda/[0-9]*"));
    }
    return roots;
  }
  case Source::distribution:
    return distribution_roots(m_host);
  case Source::unused_python:
    return m_places.unused_python_roots ? m_places.unused_python_roots(m_host) : Strings();
  }
  return {};
}

const std::vector<const Installation*>& Discovery::at(const std::string& root, Source source)
{
  auto& [installations, by_root] = m_host.memo<InstallationsByRoot>();
  const auto [found, is_new] = by_root.try_emplace({m_host.real_path(root), source});
  if (is_new) {
    // A root that the profile names is shown as it was written.
    const std::string& shown = source == Source::profile ? root : found->first.first;
    for (Installation& installation : installations_at(m_host, shown, source)) {
      found->second.push_back(&installations.emplace_back(std::move(installation)));
    }
  }
  return found->second;
}

const std::vector<const Installation*>& Discovery::in(Source source)
{
  const auto [found, is_new] = m_by_source.try_emplace(source);
  if (is_new) {
    for (const std::string& root : roots_of(source)) {
      append(found->second, at(root, source));
    }
    drop_repeats(m_host, found->second);
  }
  return found->second;
}

std::vector<const Installation*> Discovery::all(const Strings& named_roots)
{
  std::vector<const Installation*> installations;
  for (auto source = static_cast<int>(Source::environment);
       source <= static_cast<int>(Source::unused_python); ++source) {
    append(installations, in(static_cast<Source>(source)));
  }
  for (const std::string& root : named_roots) {
    append(installations, at(root, Source::profile));
  }
  drop_repeats(m_host, installations);
  return installations;
}

} // namespace cuenv
