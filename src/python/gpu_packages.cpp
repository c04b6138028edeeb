#include "python/gpu_packages.hpp"

#include "catalog/libraries.hpp"
#include "python/providers.hpp"
#include "util/format.hpp"

namespace cuenv {
namespace {

// What a file has to do with the GPU, itself or through the libraries of packages that it links to.
struct GpuTies {
  void add(const GpuTies& other)
  {
    is_gpu = is_gpu || other.is_gpu;
    cuda = cuda ? cuda : other.cuda;
    framework = framework.empty() ? other.framework : framework;
    for (const std::string& module : other.linked_modules) {
      append_unique(linked_modules, module);
    }
  }

  bool is_gpu = false;
  Version cuda;
  std::string framework;
  Strings linked_modules;
};

// The catalog tells what such a package is built on, and only the build that it chooses is read.
bool is_one_of_many_builds(const CatalogEntry& entry, const RecordedFile& library)
{
  return !entry.built_on.empty()
         && std::ranges::any_of(entry.choices, [&](const CatalogEntry::Choice& choice) {
              return matches(library.path, choice.files);
            });
}

class Finder {
public:
  Finder(const PackageContext& context, const std::vector<NativeDistribution>& distributions,
         const std::vector<Framework>& frameworks)
      : m_context(context),
        m_host(context.host),
        m_distributions(distributions),
        m_frameworks(frameworks),
        m_providers(context.python, distributions),
        m_is_in_conda(m_host.is_directory(context.python.base_prefix + "/conda-meta"))
  {
  }

  std::optional<GpuPackage> examine(const Package& installed)
  {
    const auto* native = find_where(m_distributions, [&](const NativeDistribution& each) {
      return each.package.record == installed.record;
    });
    const NativeDistribution blank{installed};
    const NativeDistribution& distribution = native ? *native : blank;
    const CatalogEntry* entry = catalog_entry_for(m_host, installed.name);

    GpuPackage package{.package = installed};
    if (entry) {
      package.entry = entry->for_release(Version::parse(leading_number(installed.version)));
      package.modules = {entry->name};
      package.is_part_of_framework = entry->framework.has_value();
      package.framework = package.is_part_of_framework ? entry->name : entry->built_on;
    }
    package.is_support =
        !entry && installed.name.starts_with("nvidia-")
        && std::ranges::all_of(distribution.libraries, is_support_library, &RecordedFile::path);

    GpuTies ties;
    if (!package.is_part_of_framework && !package.is_support) {
      for (const RecordedFile& library : distribution.libraries) {
        if ((!is_support_library(library.path) || kind_of(library.path) == LibraryKind::companion)
            && !is_one_of_many_builds(package.entry, library)) {
          ties.add(ties_of(distribution, distribution.path_of(library)));
        }
      }
    }
    if (!entry && !ties.is_gpu && !is_cuda_distribution(installed.name)
        && !asks_for_cuda(distribution)) {
      return std::nullopt;
    }
    package.is_from_conda = m_is_in_conda && is_from_conda(m_host, installed);
    package.source_tree = distribution.source_tree;
    package.linked_modules = ties.linked_modules;
    if (package.framework.empty()) {
      package.framework =
          ties.framework.empty() && ties.is_gpu ? required_framework(installed) : ties.framework;
    }
    add_files(distribution, package);
    add_cuda(package);
    return is_shadowed(distribution, package) ? std::nullopt : std::optional(std::move(package));
  }

private:
  const Framework* framework_named(const std::string& name) const
  {
    return find_by(m_frameworks, &Framework::name, name);
  }

  const GpuTies& ties_of(const NativeDistribution& distribution, const std::string& path)
  {
    const auto [known, is_new] = m_ties.try_emplace(path);
    if (is_new) {
      const auto file = ElfFile::open(m_host, path);
      if (file->is_sound() && file->machine != host_machine()) {
        return known->second; // it is there for a cross-compiler
      }
      GpuTies ties{.is_gpu = !file->section(".nv_fatbin").empty()};
      file->release_pages();
      for (const std::string& name : file->needed) {
        ties.add(ties_through(distribution, path, name));
      }
      known->second = std::move(ties);
    }
    return known->second;
  }

  GpuTies ties_through(const NativeDistribution& distribution, const std::string& path,
                       const std::string& name)
  {
    if (is_cuda_library(name)) {
      return {.is_gpu = true,
              .cuda = is_private_copy(name) && library_stem(name) == "libcudart"
                          ? version_suffix(name).first(1)
                          : cuda_of_soname(name)};
    }
    const auto provider = m_providers.find(m_host, distribution.package, path, name);
    const bool is_own = provider && provider->distribution == &distribution;
    if (std::string framework = is_own ? "" : framework_of_library(m_host, name);
        !framework.empty()) {
      return {.is_gpu = true, .framework = framework, .linked_modules = {framework}};
    }
    if (!provider) {
      const std::string in_prefix = sformat("{}/lib/{}", m_context.python.base_prefix, name);
      return distribution.is_conda_cuda_build && m_host.exists(in_prefix)
                 ? ties_of(distribution, in_prefix)
                 : GpuTies();
    }
    GpuTies ties = ties_of(*provider->distribution, provider->path());
    if (!is_own && (ties.is_gpu || is_cuda_distribution(provider->distribution->package.name))) {
      ties.is_gpu = true;
      append_unique(ties.linked_modules,
                    package_module_of(m_context, *provider->distribution, *provider->library));
    }
    return ties;
  }

  // By its metadata. What it asks for with an extra counts only once a file is gone, which can then
  // no longer show what it was.
  bool asks_for_cuda(const NativeDistribution& distribution)
  {
    const auto is_lost = [&](const RecordedFile& library) {
      return !is_support_library(library.path) && !m_host.exists(distribution.path_of(library));
    };
    const bool has_lost_file = std::ranges::any_of(distribution.libraries, is_lost);
    const auto is_cudas = [&](const std::string& name) {
      return is_cuda_distribution(name) || (has_lost_file && catalog_entry_for(m_host, name));
    };
    const auto& listed = Metadata::of(m_host, distribution.package).dependencies;
    if (std::ranges::none_of(listed, is_cudas, &Metadata::Dependency::name)) {
      return has_lost_file && distribution.is_conda_cuda_build;
    }
    return std::ranges::any_of(
        dependencies_of(m_host, m_context.python, distribution.package, Extent::own),
        [&](const Dependency& each) {
          const std::string& name = each.requirement.name();
          return each.is_extra ? has_lost_file && is_cuda_distribution(name) : is_cudas(name);
        });
  }

  std::string required_framework(const Package& installed)
  {
    for (const Dependency& each :
         dependencies_of(m_host, m_context.python, installed, Extent::own)) {
      if (const CatalogEntry* entry = catalog_entry_for(m_host, each.requirement.name());
          entry && framework_named(entry->name)) {
        return entry->name;
      }
    }
    return {};
  }

  bool is_damaged(const NativeDistribution& distribution, const std::string& path)
  {
    const auto had_content = [&](const RecordedFile& library) {
      return library.size != 0 && distribution.path_of(library) == path;
    };
    return ElfFile::open(m_host, path)->condition == ElfFile::Condition::damaged
           || (m_host.journal().target(path).size == 0
               && std::ranges::any_of(distribution.libraries, had_content));
  }

  void add_files(const NativeDistribution& distribution, GpuPackage& package)
  {
    const auto is_there = [this](const std::string& path) { return m_host.exists(path); };
    for (const RecordedFile& library : distribution.libraries) {
      if (const std::string path = distribution.path_of(library);
          is_cuda_library(path) && !is_there(path)) {
        package.lost_support_libraries.push_back(path);
      }
    }
    NativeModules found = native_modules_of(m_context, distribution, package.entry,
                                            framework_named(package.framework));
    package.missing_build = std::move(found.missing_build);
    if (!package.is_part_of_framework) {
      package.stale_modules = std::move(found.stale_modules);
    }
    for (NativeModule& module : found.modules) {
      if (!package.entry.name.empty()
          && (package.is_part_of_framework
              || module.package_module == replace_all(package.package.name, "-", "_"))) {
        module.package_module = package.entry.name;
      }
      append_unique(package.modules, module.package_module);
      if (std::ranges::none_of(module.builds, is_there)) {
        package.lost_modules.push_back(std::move(module));
        continue;
      }
      // A file that is no sound library cannot show what it is for, and fails whoever loads it.
      std::erase_if(module.builds, [&](const std::string& path) {
        return package.is_part_of_framework || !is_there(path)
               || (!ties_of(distribution, path).is_gpu && !is_damaged(distribution, path)
                   && !is_cuda_distribution(package.package.name));
      });
      if (!module.builds.empty()) {
        package.native_modules.push_back(std::move(module));
      }
    }
    if (package.modules.empty()) {
      package.modules = {replace_all(without_cuda_suffix(package.package.name), "-", "_")};
    }
  }

  void add_cuda(GpuPackage& package)
  {
    if (package.is_part_of_framework) {
      const Framework* framework = framework_named(package.framework);
      package.cuda = framework ? framework->cuda : Version();
      return;
    }
    package.cuda = cuda_stated_as(stated_in(m_context, package.entry.cuda));
    if (!package.cuda) {
      package.cuda = cuda_in_name(package.package.name);
    }
    for (const NativeModule& module : package.native_modules) {
      if (!package.cuda && module.builds.size() == 1) {
        package.cuda = m_ties[module.builds[0]].cuda;
      }
    }
    for (const Dependency& each :
         dependencies_of(m_host, m_context.python, package.package, Extent::own)) {
      if (!package.cuda && !each.is_extra) {
        package.cuda = cuda_in_name(each.requirement.name());
      }
    }
    if (!package.cuda && !package.entry.builds.empty()) {
      package.cuda = package.entry.builds[0].cuda;
    }
    package.opens = steps_for(m_context, package.entry, package.cuda,
                              Version::parse(stated_in(m_context, package.entry.cudnn)));
  }

  // Whether a package of its name comes earlier on the path, as a checkout or the user site may.
  bool is_shadowed(const NativeDistribution& distribution, const GpuPackage& package) const
  {
    const std::string directory =
        package.is_support ? "" : m_context.python.package_directory(m_host, package.module());
    const std::string own = path_join(dir_name(package.package.record), package.module());
    return !directory.empty() && !distribution.libraries.empty() && m_host.is_directory(own)
           && !m_host.is_same_file(directory, own);
  }

  const PackageContext& m_context;
  Host& m_host;
  const std::vector<NativeDistribution>& m_distributions;
  const std::vector<Framework>& m_frameworks;
  Providers m_providers;
  bool m_is_in_conda;
  std::map<std::string, GpuTies> m_ties; // by path
};

// An upgrade with `pip install --target`, or in another layer of an image, leaves the old record.
bool is_superseded(const PackageContext& context, const Package& installed)
{
  const auto age_of = [&](const Package& package) {
    return std::pair(context.host.journal().target(package.record + "/RECORD").modified_ns,
                     Version::parse(leading_number(package.version)));
  };
  return std::ranges::any_of(context.python.distributions, [&](const Package& other) {
    return &other != &installed && other.name == installed.name
           && age_of(installed) < age_of(other);
  });
}

// What a script could import if a distribution were installed, and now cannot.
Strings absent_modules_of(const PackageContext& context, const std::string& name)
{
  const CatalogEntry* entry = catalog_entry_for(context.host, name);
  const std::string plain = without_cuda_suffix(name);
  Strings modules = entry ? Strings{entry->name}
                          : Strings{replace_all(plain, "-", "_"), replace_all(plain, "-", ".")};
  const bool is_there = std::ranges::any_of(modules, [&](const std::string& module) {
    return context.python.has_module(context.host, module);
  });
  return is_there ? Strings() : modules;
}

std::vector<UnmetRequirement> unmet_requirements_of(const PackageContext& context,
                                                    const GpuPackage& package,
                                                    const std::vector<GpuPackage>& all)
{
  std::vector<UnmetRequirement> unmet;
  const std::vector<Dependency>& dependencies =
      dependencies_of(context.host, context.python, package.package, Extent::own);
  for (const Dependency& each : dependencies) {
    const std::string& name = each.requirement.name();
    if (!each.is_installed) {
      if (!each.is_extra && (is_cuda_distribution(name) || catalog_entry_for(context.host, name))) {
        unmet.push_back({each.requirement, "", absent_modules_of(context, name)});
      }
      continue;
    }
    for (const GpuPackage& other : all) {
      if (other.package.name != name || each.requirement.admits(other.package.version) != false) {
        continue;
      }
      const bool is_between_parts = package.is_part_of_framework && other.is_part_of_framework
                                    && package.framework == other.framework;
      // A plug-in comes with an extra, and has to suit one of those that name it.
      const auto admits_it = [&](const Dependency& one) {
        return one.requirement.name() == name
               && one.requirement.admits(other.package.version) != false;
      };
      const auto is_listed = [&](const UnmetRequirement& one) {
        return one.requirement.name() == name;
      };
      if (!each.is_extra
          || (is_between_parts && std::ranges::none_of(dependencies, admits_it)
              && std::ranges::none_of(unmet, is_listed))) {
        unmet.push_back({each.requirement, other.package.version, {}, is_between_parts});
      }
    }
  }
  return unmet;
}

} // namespace

std::string framework_of_library(Host& host, const std::string& name)
{
  const CatalogEntry* owner = find_where(package_catalog(host), [&](const CatalogEntry& entry) {
    return entry.framework && matches_any(name, entry.framework->libraries);
  });
  return owner ? owner->name : "";
}

std::vector<GpuPackage> find_gpu_packages(const PackageContext& context,
                                          const std::vector<NativeDistribution>& distributions,
                                          const std::vector<Framework>& frameworks)
{
  Finder finder(context, distributions, frameworks);
  std::vector<GpuPackage> packages;
  for (const Package& installed : context.python.distributions) {
    if (is_cpu_package(context.host, installed.name) || is_superseded(context, installed)) {
      continue;
    }
    if (std::optional<GpuPackage> package = finder.examine(installed)) {
      packages.push_back(std::move(*package));
    }
  }
  for (GpuPackage& package : packages) {
    if (!package.is_from_conda) {
      package.unmet_requirements = unmet_requirements_of(context, package, packages);
    }
  }
  return packages;
}

} // namespace cuenv
