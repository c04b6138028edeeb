#include "python/imports.hpp"

#include "host/host.hpp"
#include "profile/profile.hpp"
#include "python/import_statements.hpp"

#include <deque>
#include <map>

namespace cuenv {
namespace {

using Runs = ImportStatement::Runs;

constexpr size_t k_most_project_files = 64;
constexpr size_t k_most_installed_files = 2000;
constexpr size_t k_largest_script = 1 << 20;

// How a file comes to be run.
enum class Entry { perhaps_imported, imported, main };

bool is_certain(Runs runs, Entry entry)
{
  return entry == Entry::main ? runs != Runs::perhaps
                              : entry == Entry::imported && runs == Runs::always;
}

// The files that importing the dotted `module` from `directory` runs, outermost first.
Strings files_of(Host& host, std::string_view module, std::string directory)
{
  Strings files;
  for (const std::string& part : words(module, ".")) {
    directory = path_join(directory, part);
    const bool is_folder = host.is_directory(directory);
    if (is_folder && host.is_file(directory + "/__init__.py")) {
      files.push_back(directory + "/__init__.py");
    } else if (host.is_file(directory + ".py")) {
      files.push_back(directory + ".py");
      break;
    } else if (!is_folder) {
      break;
    }
  }
  return files;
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

// All that is taken from one piece of Python source.
struct Reading {
  static Reading of(std::string_view source)
  {
    return {imports_in(source), has(source, "preload_dlls"), has(source, "KERAS_BACKEND")};
  }

  std::vector<ImportStatement> imports;
  bool mentions_preload_dlls = false;
  bool mentions_keras_backend = false;
};

// One launch may follow the same imports several times, so each file is read once for the host.
const Reading& reading_of_file(Host& host, const std::string& path)
{
  const auto [known, is_new] = host.memo<std::map<std::string, Reading>>().try_emplace(path);
  if (is_new) {
    known->second = Reading::of(host.read_file(path, k_largest_script).value_or(""));
  }
  return known->second;
}

class Scanner {
public:
  Scanner(Host& host, const Python& python, Depth depth)
      : m_host(host), m_python(python), m_depth(depth)
  {
  }

  void scan(const Reading& reading, const std::string& directory, Entry entry)
  {
    m_imports.preloads_dlls |= reading.mentions_preload_dlls;
    m_imports.sets_keras_backend |= reading.mentions_keras_backend;
    for (const auto& [module, runs] : reading.imports) {
      follow(module, directory,
             is_certain(runs, entry) ? Entry::imported : Entry::perhaps_imported);
    }
  }

  // A file is scanned again if it turns out to run more surely than was thought.
  void scan_file(const std::string& path, Entry entry)
  {
    const auto known = m_project_files.find(path);
    const bool is_due = known == m_project_files.end()
                            ? m_project_files.size() < k_most_project_files
                            : known->second < entry;
    if (is_due && m_host.is_file(path)) {
      m_project_files[path] = entry;
      scan(reading_of_file(m_host, path), dir_name(path), entry);
    }
  }

  // `entry` is how the module itself is run. The packages around it are only ever imported.
  void follow(const std::string& module, const std::string& directory, Entry entry)
  {
    const bool is_relative = module.starts_with('.');
    const std::string base =
        is_relative ? base_of_relative(module, directory) : m_python.first_entry;
    if (!is_relative) {
      note(module, entry);
    }
    const Strings files = base.empty() ? Strings() : files_of(m_host, module, base);
    for (const std::string& file : files) {
      scan_file(file, file.ends_with("/__init__.py") ? std::min(entry, Entry::imported) : entry);
    }
    if (files.empty() && entry != Entry::perhaps_imported && m_depth == Depth::installed) {
      queue_installed(module, directory, entry);
    }
  }

  // Breadth first, since what a package needs most tends to be imported near its top.
  Imports finish()
  {
    for (; !m_queue.empty(); m_queue.pop_front()) {
      const std::string path = m_queue.front();
      const Entry entry = m_installed_files[path];
      const Reading& reading = reading_of_file(m_host, path);
      m_imports.sets_keras_backend |= reading.mentions_keras_backend && !has(path, "/keras/");
      for (const auto& [module, runs] : reading.imports) {
        if (is_certain(runs, entry)) {
          note(module, Entry::imported);
          queue_installed(module, dir_name(path), Entry::imported);
        }
      }
    }
    return std::move(m_imports);
  }

private:
  void note(std::string_view module, Entry entry)
  {
    if (const std::string name(before(module, ".")); !name.empty()) {
      append_unique(m_imports.modules, name);
      if (entry != Entry::perhaps_imported) {
        append_unique(m_imports.certain, name);
      }
    }
  }

  Strings installed_files_of(const std::string& module, const std::string& directory) const
  {
    if (module.starts_with('.')) {
      return files_of(m_host, module, base_of_relative(module, directory));
    }
    // A framework is large, and what it loads is known from its model.
    if (contains(framework_names(), before(module, "."))) {
      return {};
    }
    for (const std::string& entry : m_python.path) {
      if (Strings files = files_of(m_host, module, entry); !files.empty()) {
        return files;
      }
    }
    return {};
  }

  void queue_installed(const std::string& module, const std::string& directory, Entry entry)
  {
    if (m_installed_files.size() >= k_most_installed_files) {
      return;
    }
    for (const std::string& file : installed_files_of(module, directory)) {
      const Entry own = file.ends_with("/__init__.py") ? Entry::imported : entry;
      if (m_installed_files.try_emplace(file, own).second) {
        m_queue.push_back(file);
      }
    }
  }

  Host& m_host;
  const Python& m_python;
  Depth m_depth;
  Imports m_imports;
  std::map<std::string, Entry> m_project_files;
  std::map<std::string, Entry> m_installed_files;
  std::deque<std::string> m_queue; // installed files that are yet to be read
};

// How a console script or module runs a script that is named in its arguments. One that is not
// known may be a formatter or a linter, which runs nothing.
Entry entry_of_argument(const Invocation& invocation)
{
  const std::string name = invocation.module.empty() ? base_name(invocation.script)
                                                     : std::string(before(invocation.module, "."));
  if (is_one_of(name, {"pytest", "unittest"})) {
    return Entry::imported;
  }
  const bool runs_it = is_one_of(
      name, {"torchrun",  "torch",    "accelerate",   "deepspeed", "horovodrun", "fabric",
             "lightning", "composer", "colossalai",   "mpi4py",    "streamlit",  "gradio",
             "coverage",  "pdb",      "ipdb",         "debugpy",   "cProfile",   "profile",
             "kernprof",  "scalene",  "pyinstrument", "memray",    "ipython",    "IPython"});
  return runs_it ? Entry::main : Entry::perhaps_imported;
}

void scan_arguments(Scanner& scanner, const Invocation& invocation, const std::string& directory)
{
  Entry entry = entry_of_argument(invocation);
  std::string_view previous;
  for (const std::string& argument : invocation.rest) {
    const bool is_left_out = is_one_of(previous, {"--ignore", "--ignore-glob", "--omit"});
    if (argument.ends_with(".py") && !argument.starts_with('-') && !is_left_out) {
      scanner.scan_file(path_join(directory, argument), entry);
      // A launcher runs one script, and hands it the words that follow.
      entry = entry == Entry::main ? Entry::perhaps_imported : entry;
    }
    previous = argument;
  }
}

std::string keras_backend(Host& host, const Environment& environment)
{
  if (std::string named = environment.text("KERAS_BACKEND"); !named.empty()) {
    return named;
  }
  const std::string home =
      environment.get("KERAS_HOME").value_or(environment.text("HOME") + "/.keras");
  const Value settings = parse_json(host.read_file(home + "/keras.json", 1 << 16).value_or(""));
  return settings["backend"].is_null() ? "tensorflow" : settings["backend"].text;
}

// Keras imports the framework that its settings name, unless the code chooses another first.
void add_keras_backend(Host& host, Imports& imports, const Python& python,
                       const Environment& environment)
{
  if (!contains(imports.modules, "keras")) {
    return;
  }
  const std::string backend = keras_backend(host, environment);
  if (python.package_directory(host, backend).empty()) {
    return;
  }
  append_unique(imports.modules, backend);
  if (contains(imports.certain, "keras") && !imports.sets_keras_backend) {
    append_unique(imports.certain, backend);
  }
}

} // namespace

bool may_run_its_arguments(const Invocation& invocation)
{
  return !invocation.script.ends_with(".py") && invocation.code.empty();
}

Imports imports_of(Host& host, const Invocation& invocation, const Python& python,
                   const Environment& environment, const std::string& directory, Depth depth)
{
  Scanner scanner(host, python, depth);
  scanner.scan(Reading::of(invocation.code), directory, Entry::main);
  if (!invocation.module.empty()) {
    scanner.follow(invocation.module + ".__main__", directory, Entry::main);
  }
  if (!invocation.script.empty()) {
    const std::string script = path_join(directory, invocation.script);
    scanner.scan_file(host.is_directory(script) ? script + "/__main__.py" : script, Entry::main);
  }
  if (may_run_its_arguments(invocation)) {
    scan_arguments(scanner, invocation, directory);
  }
  Imports imports = scanner.finish();
  add_keras_backend(host, imports, python, environment);
  return imports;
}

} // namespace cuenv
