#include "python/import_scanner.hpp"

#include "catalog/packages.hpp"
#include "util/format.hpp"

namespace cuenv {
namespace {

using Runs = ImportStatement::Runs;

constexpr size_t k_most_project_files = 2000;
constexpr size_t k_most_installed_files = 2000;

// How a statement is reached in a file that is entered by `entry`.
EntryKind entry_of(Runs runs, EntryKind entry)
{
  switch (runs) {
  case Runs::never:
  case Runs::guarded:
    break;
  case Runs::perhaps:
    return std::min(entry, EntryKind::unguarded);
  case Runs::in_main:
    return entry == EntryKind::main ? EntryKind::imported : EntryKind::guarded;
  case Runs::always:
    return std::min(entry, EntryKind::imported);
  }
  return EntryKind::guarded;
}

bool is_certain(Runs runs, EntryKind entry)
{
  return entry_of(runs, entry) == EntryKind::imported;
}

// A package's __init__.py is imported even where its __main__.py is run.
EntryKind entry_of_file(const std::string& path, EntryKind entry)
{
  return path.ends_with("/__init__.py") ? std::min(entry, EntryKind::imported) : entry;
}

// The directory that a module such as "..layers" is relative to, seen from a file in `directory`.
std::string base_of_relative(std::string_view module, std::string directory)
{
  while (module.starts_with("..")) {
    module.remove_prefix(1);
    directory = dir_name(directory);
  }
  return directory;
}

} // namespace

ImportScanner::ImportScanner(Host& host, const Python& python, const Environment& environment,
                             const std::string& directory, Depth depth)
    : m_host(host),
      m_python(python),
      m_environment(environment),
      m_directory(directory),
      m_depth(depth),
      m_watched_texts{k_preload_dlls, k_keras_backend}
{
  add_root(python.first_entry);
  append(m_watched_texts, Strings(k_ways_to_new_modules.begin(), k_ways_to_new_modules.end()));
  for (const CatalogEntry& entry : package_catalog(host)) {
    for (const CatalogEntry::Imports& row : entry.imports) {
      if (!row.when_used.empty()) {
        append_unique(m_watched_names, row.when_used);
        append(m_modules_on_use[row.when_used], row.modules);
      }
      if (!row.except_for.empty()) {
        append_unique(m_watched_names, entry.name + ".");
      }
    }
  }
}

void ImportScanner::add_root(const std::string& directory)
{
  if (!directory.empty()) {
    append_unique(m_roots, directory);
  }
}

ImportScanner::Reading ImportScanner::read(std::string_view source) const
{
  const auto is_mentioned = [&](const std::string& text) {
    return search(source, text) != std::string_view::npos;
  };
  return {statements_in(source, m_watched_names), filtered(m_watched_texts, is_mentioned)};
}

// One launch may follow the same imports several times, so each file is read once for the host.
const ImportScanner::Reading& ImportScanner::read_file(const std::string& path)
{
  const auto [known, is_new] = m_host.memo<std::map<std::string, Reading>>().try_emplace(path);
  if (is_new) {
    known->second = read(m_host.read_file(path).value_or(""));
  }
  if (m_host.is_larger_than(path, k_largest_text)) {
    note_unread(
        sformat("only the first {} of {} were read for imports", human_size(k_largest_text), path));
  }
  return known->second;
}

void ImportScanner::scan_code(std::string_view source, const std::string& origin,
                              const std::string& directory, EntryKind entry)
{
  scan(read(source), origin, directory, entry);
}

void ImportScanner::scan(const Reading& reading, const std::string& origin,
                         const std::string& directory, EntryKind entry)
{
  for (const std::string& text : reading.mentions) {
    append_unique(m_imports.mentions, text);
  }
  const Statements& statements = reading.statements;
  size_t followed = 0;
  auto variable = statements.variable_settings.begin();
  const auto follow_up_to = [&](size_t count) {
    for (;; ++followed) {
      for (; variable != statements.variable_settings.end() && variable->imports_before == followed;
           ++variable) {
        m_settings.push_back(*variable);
      }
      if (followed == count) {
        break;
      }
      const ImportStatement& statement = statements.imports[followed];
      follow(statement, directory, entry_of(statement.runs, entry));
    }
  };
  for (const DeviceSetting& setting : statements.device_settings) {
    follow_up_to(setting.imports_before);
    note_devices(setting, origin, entry);
  }
  follow_up_to(statements.imports.size());
  note_uses(statements, entry);
}

// A member that is sure to be used counts as if it were imported from its package.
void ImportScanner::note_uses(const Statements& statements, EntryKind entry)
{
  for (const ImportStatement& use : statements.uses) {
    const std::string& name = use.module;
    if (is_certain(use.runs, entry) && m_imports.certain.contains(before(name, "."))) {
      m_imports.certain.insert(name);
    }
    if (const auto implied = m_modules_on_use.find(name); implied != m_modules_on_use.end()) {
      for (const std::string& module : implied->second) {
        if (m_python.has_module(m_host, module)) {
          note(module, EntryKind::perhaps_imported);
        }
      }
    }
  }
}

// A later setting of any other value, however unsure, may give the GPUs back.
void ImportScanner::note_devices(const DeviceSetting& setting, const std::string& origin,
                                 EntryKind entry)
{
  if (!setting.hides_all && !setting.is_default) {
    m_imports.hider_of_devices.clear();
    m_imports.chooser_of_devices = origin;
    m_imports.chosen_devices = is_certain(setting.runs, entry) ? setting.indexes : "";
  } else if (setting.hides_all && is_certain(setting.runs, entry)
             && !(setting.is_default && m_environment.get("CUDA_VISIBLE_DEVICES"))) {
    m_imports.hider_of_devices = origin;
    m_imports.chooser_of_devices.clear();
  }
}

// A file is scanned again if it turns out to run more surely than was thought.
void ImportScanner::scan_file(const std::string& path, EntryKind entry)
{
  const auto known = m_project_files.find(path);
  if ((known != m_project_files.end() && known->second >= entry) || !m_host.is_file(path)) {
    return;
  }
  if (known == m_project_files.end() && m_project_files.size() >= k_most_project_files) {
    note_unread(
        sformat("only {} of the project's modules were read for imports", k_most_project_files));
    return;
  }
  m_project_files[path] = entry;
  scan(read_file(path), path, dir_name(path), entry);
}

void ImportScanner::follow_main(const std::string& module)
{
  const std::string main = module + ".__main__";
  follow({main, Runs::never}, m_directory, EntryKind::main);
  if (m_depth != Depth::own_code || m_imports.own.contains(before(module, "."))) {
    return;
  }
  // An installed module is the job's own code here, so it is read and not imported.
  for (const std::string& place : m_python.places_of(before(module, "."))) {
    const std::vector<ModuleFile> files = files_of(main, place);
    if (files.empty()) {
      continue;
    }
    const auto& [path, package] = files.back();
    if (!package.empty()) {
      m_imports.outer.push_back({package});
    }
    Reading reading = path.ends_with("/__init__.py") ? Reading() : read_file(path);
    for (ImportStatement& statement : reading.statements.imports) {
      statement.module = absolute_name(statement.module, package);
    }
    scan(reading, path, dir_name(path), EntryKind::main);
    return;
  }
  m_imports.outer.push_back({std::string(before(module, "."))});
}

void ImportScanner::follow(const ImportStatement& statement, const std::string& directory,
                           EntryKind entry)
{
  const std::string& module = statement.module;
  const bool is_relative = module.starts_with('.');
  if (!is_relative) {
    note(module, entry);
  }
  const std::vector<ModuleFile> files = project_files_of(module, directory);
  if (!files.empty() && !is_relative) {
    m_imports.own.emplace(before(module, "."));
  }
  for (const ModuleFile& file : files) {
    scan_file(file.path, entry_of_file(file.path, entry));
  }
  if (!files.empty() || is_relative) {
    return;
  }
  if (m_depth == Depth::installed && entry >= EntryKind::imported) {
    queue_installed(module, entry);
  } else if (m_depth == Depth::own_code && statement.runs != Runs::never && !module.empty()) {
    m_imports.outer.push_back(
        {module, statement.is_taken_name, entry, std::exchange(m_settings, {})});
  }
}

// Breadth first, since what a package needs most tends to be imported near its top.
Imports ImportScanner::finish() &&
{
  for (; !m_queue.empty(); m_queue.pop_front()) {
    const ModuleFile file = m_queue.front();
    const EntryKind entry = m_installed_files[file.path];
    const Reading& reading = read_file(file.path);
    if (contains(reading.mentions, k_keras_backend) && before(file.package, ".") != "keras") {
      append_unique(m_imports.mentions, k_keras_backend);
    }
    for (const ImportStatement& statement : reading.statements.imports) {
      if (const std::string name = absolute_name(statement.module, file.package);
          !name.empty() && is_certain(statement.runs, entry)) {
        note(name, EntryKind::imported);
        queue_installed(name, EntryKind::imported);
      }
    }
    note_uses(reading.statements, entry);
  }
  return std::move(m_imports);
}

void ImportScanner::note(std::string_view module, EntryKind entry)
{
  if (const auto [name, is_new] = m_top_level_names.emplace(before(module, ".")); is_new) {
    m_imports.modules.push_back(*name);
  }
  if (entry < EntryKind::imported) {
    return;
  }
  while (m_imports.certain.emplace(module).second && has(module, ".")) {
    module = module.substr(0, module.rfind('.'));
  }
}

// The files that importing the dotted `module` runs, outermost first, if its first part lies at
// `first_place`.
std::vector<ImportScanner::ModuleFile> ImportScanner::files_of(std::string_view module,
                                                               const std::string& first_place) const
{
  std::vector<ModuleFile> files;
  std::string place;
  std::string package;
  for (const std::string& part : words(module, ".")) {
    place = place.empty() ? first_place : path_join(place, part);
    const std::string name = package.empty() ? part : sformat("{}.{}", package, part);
    const bool is_folder = m_host.is_directory(place);
    if (is_folder && m_host.is_file(place + "/__init__.py")) {
      files.push_back({place + "/__init__.py", name});
    } else if (m_host.is_file(place + ".py")) {
      files.push_back({place + ".py", package});
      break;
    } else if (!is_folder) {
      // A compiled module often comes with its source in Cython.
      if (m_depth == Depth::installed && m_host.is_file(place + ".pyx")) {
        files.push_back({place + ".pyx", package});
      }
      break;
    }
    package = name;
  }
  return files;
}

std::vector<ImportScanner::ModuleFile>
ImportScanner::project_files_of(const std::string& module, const std::string& directory) const
{
  const std::string_view top = before(trim(module, "."), ".");
  for (const std::string& root :
       module.starts_with('.') ? Strings{base_of_relative(module, directory)} : m_roots) {
    if (std::vector<ModuleFile> files = files_of(module, path_join(root, top)); !files.empty()) {
      return files;
    }
  }
  const bool looks_further = m_depth == Depth::own_code && !module.starts_with('.');
  for (const std::string& place : looks_further ? m_python.places_of(top) : Strings()) {
    if (std::vector<ModuleFile> files = files_of(module, place); !files.empty()) {
      return is_own_code(m_host, m_python, m_directory, place) ? files : std::vector<ModuleFile>();
    }
  }
  return {};
}

void ImportScanner::queue_installed(const std::string& module, EntryKind entry)
{
  const std::string_view top = before(module, ".");
  if (const CatalogEntry* known = catalog_entry_named(m_host, top);
      (known && known->is_lazy) || !m_queued_modules.insert(module).second) {
    return;
  }
  if (m_installed_files.size() >= k_most_installed_files) {
    note_unread(sformat("only {} installed modules were read for imports", k_most_installed_files));
    return;
  }
  for (const std::string& place : m_python.places_of(top)) {
    const std::vector<ModuleFile> files = files_of(module, place);
    for (const ModuleFile& file : files) {
      if (m_installed_files.try_emplace(file.path, entry_of_file(file.path, entry)).second) {
        m_queue.push_back(file);
      }
    }
    if (!files.empty()) {
      return;
    }
  }
}

} // namespace cuenv
