#include "python/imports.hpp"

#include "host/directories.hpp"
#include "python/import_scanner.hpp"
#include "python/source_text.hpp"
#include "util/format.hpp"
#include "util/value.hpp"

namespace cuenv {
namespace {

// The console script or the module that Python runs.
std::string runner_of(const Invocation& invocation)
{
  return invocation.module.empty() ? base_name(invocation.script)
                                   : std::string(before(invocation.module, "."));
}

// How a console script or module runs a script that is named in its arguments. One that is not
// known may be a formatter or a linter, which runs nothing.
EntryKind entry_of_argument(const Invocation& invocation)
{
  const std::string name = runner_of(invocation);
  if (is_one_of(name, {"pytest", "unittest"})) {
    return EntryKind::imported;
  }
  const bool runs_it = is_one_of(
      name, {"torchrun",  "torch",    "accelerate",   "deepspeed", "horovodrun", "fabric",
             "lightning", "composer", "colossalai",   "mpi4py",    "streamlit",  "gradio",
             "coverage",  "pdb",      "ipdb",         "debugpy",   "cProfile",   "profile",
             "kernprof",  "scalene",  "pyinstrument", "memray",    "ipython",    "IPython"});
  return runs_it ? EntryKind::main : EntryKind::perhaps_imported;
}

void scan_scripts(ImportScanner& scanner, const Invocation& invocation,
                  const std::string& directory)
{
  EntryKind entry = entry_of_argument(invocation);
  std::string_view previous;
  for (const std::string& argument : invocation.rest) {
    const bool is_left_out = is_one_of(previous, {"--ignore", "--ignore-glob", "--omit"});
    if (argument.ends_with(".py") && !argument.starts_with('-') && !is_left_out) {
      const std::string script = path_join(directory, argument);
      scanner.add_root(dir_name(script));
      scanner.scan_file(script, entry);
      // A launcher runs one script, and hands it the words that follow.
      entry = entry == EntryKind::main ? EntryKind::perhaps_imported : entry;
    }
    previous = argument;
  }
}

// Whether the command runs the cells of the notebooks that it is given.
bool executes_notebooks(const Invocation& invocation)
{
  const Strings& rest = invocation.rest;
  std::string name = runner_of(invocation);
  name = name == "jupyter" && !rest.empty() ? rest[0] : replace_all(name, "jupyter-", "");
  return is_one_of(name, {"execute", "ipython", "IPython"})
         || (name == "papermill" && !contains(rest, "--prepare-only"))
         || (name == "nbconvert"
             && (contains(rest, "--execute")
                 || contains(rest, "--ExecutePreprocessor.enabled=True")));
}

// The kernel that the command line names; empty if it names none.
std::string kernel_named_in(const Strings& arguments)
{
  for (auto word = arguments.begin(); word != arguments.end(); ++word) {
    const std::string_view option = before(*word, "=");
    if (is_one_of(option, {"-k", "--kernel"}) || option.ends_with("kernel_name")) {
      return has(*word, "=") || word + 1 == arguments.end() ? std::string(after(*word, "="))
                                                            : word[1];
    }
  }
  return {};
}

void scan_notebook(Host& host, ImportScanner& scanner, const Invocation& invocation,
                   const std::string& path)
{
  if (host.is_larger_than(path, k_largest_text)) {
    scanner.note_unread(sformat("{} is larger than 64 MiB, so its imports were not read", path));
    return;
  }
  const std::optional<Notebook> notebook = Notebook::parse(host.read_file(path).value_or(""));
  if (!notebook) {
    scanner.note_unread(path + " is no notebook whose imports can be read");
    return;
  }
  std::string kernel = kernel_named_in(invocation.rest);
  kernel = kernel.empty() ? notebook->kernel : kernel;
  // The kernel of this name is the environment's own.
  const bool is_this_python = is_one_of(kernel, {"", "python3", "python"});
  if (!is_this_python) {
    scanner.note_unread(
        sformat("{} runs in the kernel {}, which may be another Python", path, kernel));
  }
  const bool goes_on_after_errors =
      std::ranges::any_of(invocation.rest, [](const std::string& word) {
        return word == "--allow-errors" || word.ends_with("allow_errors=True");
      });
  const bool is_sure = is_this_python && !notebook->installs_packages && !goes_on_after_errors;
  scanner.add_root(dir_name(path));
  scanner.scan_code(notebook->source, path, dir_name(path),
                    is_sure ? EntryKind::main : EntryKind::perhaps_imported);
}

void scan_notebooks(Host& host, ImportScanner& scanner, const Invocation& invocation,
                    const std::string& directory)
{
  std::string_view previous;
  for (const std::string& argument : invocation.rest) {
    if (argument.ends_with(".ipynb") && !argument.starts_with('-') && previous != "--output") {
      scan_notebook(host, scanner, invocation, path_join(directory, argument));
      if (runner_of(invocation) == "papermill") {
        return; // the second is its output
      }
    }
    previous = argument;
  }
}

bool mentions_way_to_modules(const Imports& imports)
{
  return std::ranges::any_of(k_ways_to_new_modules,
                             [&](const char* text) { return contains(imports.mentions, text); });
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
  if (imports.certain.contains("keras") && !contains(imports.mentions, k_keras_backend)) {
    imports.certain.insert(backend);
  }
}

} // namespace

std::string OuterImport::text() const
{
  const size_t dot = module.rfind('.');
  return is_taken_name ? sformat("from {} import {}", module.substr(0, dot), module.substr(dot + 1))
                       : "import " + module;
}

bool is_own_code(Host& host, const Python& python, const std::string& directory,
                 const std::string& path)
{
  const std::string real = host.real_path(path);
  if (has(real + "/", "/site-packages/") || has(real + "/", "/dist-packages/")
      || (!python.version.empty() && has(real + "/", "/python" + python.version + "/"))) {
    return false;
  }
  // The home holds much that is no part of a job which starts there.
  const std::string home = host.real_path(home_directory(host));
  const auto holds_it = [&](const std::string& place) {
    const std::string root = place.empty() ? "/" : host.real_path(place);
    return root != "/"
           && (is_within(home, root) ? real == root || dir_name(real) == root
                                     : is_within(real, root));
  };
  // A script in a subfolder still belongs to the project around it.
  const std::string settings = host.find_upward(directory, "pyproject.toml");
  return holds_it(python.first_entry) || holds_it(directory)
         || (!settings.empty() && holds_it(dir_name(settings)));
}

bool may_change_search_path(const Invocation& invocation, const Imports& imports)
{
  return mentions_way_to_modules(imports)
         || (is_one_of(runner_of(invocation), {"pytest", "unittest"}));
}

bool may_find_other_modules(Host& host, const Python& python, const Imports& imports)
{
  if (python.has_unread_entries || !python.unverified.empty() || mentions_way_to_modules(imports)) {
    return true;
  }
  Strings modules = imports.modules;
  append(modules, Strings{"sitecustomize", "usercustomize"});
  for (const std::string& module : modules) {
    for (const std::string& place : python.places_of(module)) {
      for (const std::string& file : {place + ".py", place + "/__init__.py"}) {
        if (extends_search_path(host.read_file(file).value_or(""))) {
          return true;
        }
      }
    }
  }
  return false;
}

bool may_run_its_arguments(const Invocation& invocation)
{
  return !invocation.script.ends_with(".py") && invocation.code.empty();
}

Imports imports_of(Host& host, const Invocation& invocation, const Python& python,
                   const Environment& environment, const std::string& directory, Depth depth)
{
  ImportScanner scanner(host, python, environment, directory, depth);
  scanner.scan_code(invocation.code, "the code after -c", directory, EntryKind::main);
  if (!invocation.module.empty()) {
    scanner.follow_main(invocation.module);
  }
  if (!invocation.script.empty()) {
    const std::string script = path_join(directory, invocation.script);
    scanner.scan_file(host.is_directory(script) ? script + "/__main__.py" : script,
                      EntryKind::main);
  }
  if (may_run_its_arguments(invocation)) {
    scan_scripts(scanner, invocation, directory);
  }
  if (executes_notebooks(invocation)) {
    scan_notebooks(host, scanner, invocation, directory);
  }
  Imports imports = std::move(scanner).finish();
  add_keras_backend(host, imports, python, environment);
  return imports;
}

} // namespace cuenv
