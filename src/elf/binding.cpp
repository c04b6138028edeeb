// Whether the versions and symbols that an object needs are there once its load is mapped.

#include "elf/loader.hpp"

namespace cuenv {

void Process::mark_imports_supplied_later()
{
  for (const LazyImport& lazy : m_lazy_imports) {
    m_loads[lazy.load].unresolved[lazy.position].is_supplied_later = std::ranges::any_of(
        m_global, [&](Index object) { return m_mappings[object].symbols->satisfies(lazy.import); });
  }
}

// Another machine has its own build of such a file.
bool Process::is_systems(Index object) const
{
  const auto holds_it = [&](const std::string& directory) {
    return is_within(m_objects[object].real_path, directory);
  };
  return std::ranges::any_of(m_system->default_directories, holds_it)
         || std::ranges::any_of(Strings{"/bin", "/sbin", "/usr/bin", "/usr/sbin", "/usr/lib"},
                                holds_it);
}

bool Process::offers_version(Index provider, Index importer, std::string_view version) const
{
  constexpr int k_first_with_relr = 36;
  const std::optional<int64_t> since = version == "GLIBC_ABI_DT_RELR"
                                           ? k_first_with_relr
                                           : parse_integer(before(after(version, "GLIBC_2."), "."));
  if (m_glibc_minor != m_system->glibc_minor && since && is_systems(provider)) {
    return is_systems(importer) || *since <= m_glibc_minor;
  }
  return m_mappings[provider].symbols->offers_version(version);
}

void Process::check_versions(Index object, Load& load) const
{
  for (const VersionNeed& need : m_mappings[object].symbols->version_needs()) {
    const Index provider = find(std::string(need.file));
    if (provider != k_no_index && !need.is_weak && !offers_version(provider, object, need.name)) {
      load.unresolved.push_back({object, provider, "", std::string(need.name), true});
      load.ok = false;
    }
  }
}

void Process::link(const std::vector<Index>& scope, Binding binding)
{
  if (!m_options.checks_symbols) {
    return;
  }
  Strings missing_libraries;
  for (const Index member : scope) {
    const std::vector<Index>& dependencies = m_objects[member].dependencies;
    for (size_t index = 0; index < dependencies.size(); ++index) {
      if (dependencies[index] == k_no_index) {
        missing_libraries.push_back(m_mappings[member].file->needed[index]);
      }
    }
  }
  for (const Index object : scope) {
    if (object >= m_first_new) {
      check_versions(object, m_loads.back());
      check_symbols(object, scope, missing_libraries, binding, m_loads.back());
    }
  }
}

void Process::check_symbols(Index object, const std::vector<Index>& scope,
                            const Strings& missing_libraries, Binding binding, Load& load)
{
  const Object& importer = m_objects[object];
  const std::vector<VersionNeed>& needs = m_mappings[object].symbols->version_needs();
  std::vector<Index> providers;
  providers.reserve(needs.size());
  for (const VersionNeed& need : needs) {
    providers.push_back(find(std::string(need.file)));
  }
  const auto lacks_library_for = [&](const Import& import) {
    return std::ranges::any_of(missing_libraries, [&](const std::string& library) {
      return !m_options.may_supply || m_options.may_supply(library, import.name);
    });
  };

  // Only whether a symbol exists matters here, not which copy wins, so likely files go first.
  Index last_hit = k_no_index;
  for (const Import& import : m_mappings[object].symbols->imports()) {
    // A program's copy of a library's variable does not stand in for the library's.
    const auto supplies = [&](Index candidate) {
      const bool found = candidate != k_no_index && candidate != object
                         && m_mappings[candidate].symbols->satisfies(import);
      last_hit = found ? candidate : last_hit;
      return found;
    };
    const auto any_supplies = [&](const std::vector<Index>& candidates) {
      return std::ranges::any_of(candidates, supplies);
    };
    const Index provider =
        import.version ? providers[static_cast<size_t>(import.version - needs.data())] : k_no_index;
    // Many loaders abort where a versioned symbol binds to a file with no version table at all.
    if (provider != k_no_index && !m_mappings[provider].symbols->has_version_table()
        && m_system->asserts_on_unversioned && (any_supplies(m_global) || any_supplies(scope))
        && last_hit == provider) {
      load.unresolved.push_back({object, provider, "", std::string(import.version->name), true});
      load.ok = false;
      continue;
    }
    if (supplies(import.version ? provider : last_hit) || any_supplies(importer.dependencies)
        || any_supplies(m_global) || any_supplies(scope)) {
      continue;
    }
    // What a missing library or version would have supplied is no second fault.
    const bool is_explained =
        import.version ? provider == k_no_index
                             || !m_mappings[provider].symbols->offers_version(import.version->name)
                       : lacks_library_for(import);
    if (!is_explained) {
      const bool fails_load = binding == Binding::now || !import.is_lazy;
      if (!fails_load) {
        m_lazy_imports.push_back({m_loads.size() - 1, load.unresolved.size(), import});
      }
      load.unresolved.push_back({object, provider, import.name,
                                 std::string(import.version ? import.version->name : ""),
                                 fails_load});
      load.ok = load.ok && !fails_load;
    }
  }
}

} // namespace cuenv
