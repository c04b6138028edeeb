#include "python/interpreter.hpp"

#include "catalog/modules.hpp"
#include "elf/elf_file.hpp"
#include "python/metadata.hpp"
#include "python/source_text.hpp"
#include "util/format.hpp"

namespace cuenv {
namespace {

constexpr size_t k_largest_config = 1 << 20;

// The names in a directory, each up to its first dot. Like Python, cuenv lists a directory once.
const Names& stems_in(Host& host, const std::string& directory)
{
  struct Listings : std::map<std::string, Names> {};
  const auto [known, is_new] = host.memo<Listings>().try_emplace(directory);
  for (const std::string& name : is_new ? host.list_directory(directory) : Strings()) {
    known->second.emplace(before(name, "."));
  }
  return known->second;
}

struct VirtualEnvironment {
  std::string prefix;
  std::string home;
  std::string version;
  bool is_made_by_uv = false;
  bool includes_system = true; // also when the key is missing
};

std::optional<VirtualEnvironment> virtual_environment_of(Host& host, const std::string& executable)
{
  const std::string bin = dir_name(executable);
  for (const std::string& directory : {bin, dir_name(bin)}) {
    const std::optional<std::string> text =
        host.read_file(directory + "/pyvenv.cfg", k_largest_config);
    if (!text) {
      continue;
    }
    VirtualEnvironment venv{.prefix = dir_name(bin)};
    for (const std::string& line : words(*text, "\r\n")) {
      const std::string key = lowercase(trim(before(line, "=")));
      const std::string_view value = trim(after(line, "="));
      if (key == "home") {
        venv.home = value;
      } else if (key == "version" || key == "version_info") {
        const Strings parts = split(value, ".");
        venv.version = parts.size() >= 2 ? parts[0] + "." + parts[1] : "";
      } else if (key == "uv") {
        venv.is_made_by_uv = true;
      } else if (key == "include-system-site-packages") {
        venv.includes_system = lowercase(value) == "true";
      }
    }
    return venv;
  }
  return std::nullopt;
}

// "3.11" or "3.13t", if the interpreter's name or its libpython tells.
std::string version_from_files(Host& host, const std::string& real_executable)
{
  Strings names = ElfFile::open(host, real_executable)->needed;
  names.insert(names.begin(), base_name(real_executable));
  for (const std::string& name : names) {
    const std::string_view rest = after(name, "python");
    if (const std::string_view number = leading_number(rest); has(number, ".")) {
      return std::string(number) + (rest.substr(number.size()).starts_with('t') ? "t" : "");
    }
  }
  return {};
}

void find_standard_library(Host& host, Python& python, const Strings& candidates,
                           const std::string& version)
{
  for (const std::string& prefix : candidates) {
    for (const char* lib : {"lib", "lib64"}) {
      for (const std::string& landmark : host.glob(
               prefix, sformat("{}/python{}/os.py", lib, version.empty() ? "[23].*" : version))) {
        // conda has a link python3.1 beside python3.12.
        if (!version.empty() || !host.journal().entry(dir_name(landmark)).is_link()) {
          python.base_prefix = prefix;
          python.standard_library = dir_name(landmark);
          python.version = after(base_name(python.standard_library), "python");
          return;
        }
      }
    }
  }
}

void add_entry(Host& host, Python& python, const std::string& directory)
{
  const auto is_same = [&](const std::string& other) {
    return host.is_same_file(directory, other);
  };
  if (host.is_directory(directory) && std::ranges::none_of(python.path, is_same)) {
    python.path.push_back(directory);
  }
  python.has_unread_entries |= host.is_file(directory);
}

// The module that setuptools writes for an editable install has a line MAPPING = {name: path, ...}.
void add_editable_finder(Host& host, Python& python, const std::string& finder)
{
  const std::string source = host.read_file(finder, k_largest_config).value_or("");
  const Strings literals = string_literals(before(after(after(source, "\nMAPPING"), "{"), "\n"));
  for (size_t index = 1; index < literals.size(); index += 2) {
    python.editable.try_emplace(literals[index - 1], literals[index]);
  }
}

void add_site(Host& host, Python& python, const std::string& site)
{
  add_entry(host, python, site);
  for (const std::string& file : host.glob(site, "*.pth")) {
    for (const std::string& line :
         words(host.read_file(file, k_largest_config).value_or(""), "\r\n")) {
      if (line.starts_with("import __editable__")) {
        add_editable_finder(host, python, sformat("{}/{}.py", site, before(after(line, " "), ";")));
      } else if (line.starts_with("import ") || line.starts_with("import\t")) {
        python.has_unread_entries |= extends_search_path(line);
        python.has_import_hooks |=
            !is_one_of(base_name(file), {"_virtualenv.pth", "distutils-precedence.pth"});
      } else if (!line.starts_with('#')) {
        const std::string entry = tidy_path(path_join(site, trim(line)));
        add_entry(host, python, entry);
        python.is_first_entry_installed |=
            !python.first_entry.empty() && host.is_same_file(entry, python.first_entry);
      }
    }
  }
}

void add_sites_of(Host& host, Python& python, const std::string& prefix)
{
  const std::string name = "python" + python.version;
  // Debian's own Python uses dist-packages, and site-packages only in a virtual environment.
  const bool is_debian =
      prefix == python.base_prefix && host.is_directory(prefix + "/lib/python3/dist-packages");
  const Strings sites =
      is_debian ? Strings{"local/lib/" + name + "/dist-packages", "lib/python3/dist-packages",
                          "lib/" + name + "/dist-packages"}
                : Strings{"lib64/" + name + "/site-packages", "lib/" + name + "/site-packages"};
  if (!is_debian && prefix == "/usr") {
    add_sites_of(host, python, "/usr/local"); // where pip installs on Fedora and its kin
  }
  for (const std::string& site : sites) {
    // A virtual environment's lib64 is a link to lib.
    if (!site.starts_with("lib64") || !host.is_same_file(prefix + "/lib64", prefix + "/lib")) {
      add_site(host, python, path_join(prefix, site));
    }
  }
}

void add_distributions(Host& host, Python& python)
{
  std::map<std::string, std::string> entries_by_name;
  for (const std::string& entry : python.path) {
    // The project's own directory changes all the time, so it counts only if it is installed.
    if (entry == python.first_entry && !python.is_first_entry_installed) {
      continue;
    }
    for (Package& package : wheels_in(host, entry)) {
      if (entries_by_name.try_emplace(package.name, entry).first->second == entry) {
        python.distributions.push_back(std::move(package));
      }
    }
  }
}

std::string first_entry_for(Host& host, const Invocation& invocation, const std::string& directory)
{
  if (invocation.script.empty()) {
    return directory;
  }
  const std::string script = host.real_path(path_join(directory, invocation.script));
  return host.is_directory(script) ? script : dir_name(script);
}

} // namespace

Python Python::at(Host& host, const std::string& executable, const Invocation& invocation,
                  const Environment& environment, const std::string& directory)
{
  const auto variable = [&](const char* name) {
    return invocation.ignores_environment ? "" : environment.text(name);
  };
  Python python{.executable = host.absolute_path(executable)};
  const std::string real = host.real_path(executable);
  const std::optional<VirtualEnvironment> venv = virtual_environment_of(host, python.executable);

  Strings prefixes = words(before(variable("PYTHONHOME"), ":"), ":");
  if (prefixes.empty()) {
    prefixes = ancestors(dir_name(real));
    if (venv && venv->home.starts_with('/') && is_within(real, host.real_path(venv->prefix))) {
      prefixes = ancestors(host.real_path(venv->home));
    }
  }
  const std::string named = version_from_files(host, real);
  find_standard_library(host, python, prefixes, named.empty() && venv ? venv->version : named);
  python.prefix = venv ? venv->prefix : python.base_prefix;
  python.is_made_by_uv = venv && venv->is_made_by_uv;
  if (python.version.empty()) {
    python.unverified.push_back(sformat(
        "the standard library of {} was not found, so its search path is a guess", executable));
    python.version = venv && !venv->version.empty() ? venv->version : named;
    python.prefix = venv ? venv->prefix : dir_name(dir_name(real));
  }
  if (host.exists(real + "._pth")) {
    python.unverified.push_back(
        sformat("{}._pth replaces Python's search path, and is not followed", real));
  }

  if (!invocation.skips_first_entry && variable("PYTHONSAFEPATH").empty()) {
    python.first_entry = first_entry_for(host, invocation, directory);
    add_entry(host, python, python.first_entry);
  }
  for (const std::string& entry : split(variable("PYTHONPATH"), ":")) {
    add_entry(host, python, tidy_path(path_join(directory, entry)));
  }
  if (!invocation.skips_site) {
    const bool sees_system = !venv || venv->includes_system;
    if (venv) {
      add_sites_of(host, python, python.prefix);
    }
    if (sees_system && !invocation.skips_user_site && variable("PYTHONNOUSERSITE").empty()) {
      const std::string base = environment.text("PYTHONUSERBASE");
      add_site(host, python,
               sformat("{}/lib/python{}/site-packages",
                       base.empty() ? environment.text("HOME") + "/.local" : base, python.version));
    }
    if (sees_system) {
      add_sites_of(host, python, python.base_prefix.empty() ? python.prefix : python.base_prefix);
    }
  }
  add_distributions(host, python);
  return python;
}

Strings Python::places_of(std::string_view name) const
{
  Strings places = mapped(path, [&](const std::string& entry) { return path_join(entry, name); });
  if (const auto found = editable.find(name); found != editable.end()) {
    places.push_back(found->second);
  }
  return places;
}

bool Python::has_module(Host& host, std::string_view name) const
{
  const std::string_view top_name = before(name, ".");
  const auto lists_it = [&](const std::string& entry) {
    return stems_in(host, entry).contains(top_name);
  };
  if (!editable.contains(top_name) && std::ranges::none_of(path, lists_it)) {
    return false;
  }
  return std::ranges::any_of(places_of(top_name), [&](const std::string& top) {
    const std::string place = tidy_path(top + "/" + replace_all(after(name, "."), ".", "/"));
    return host.is_directory(place) || host.is_file(place + ".py")
           || !extension(host, dir_name(place), base_name(place)).empty();
  });
}

bool Python::has_standard_module(Host& host, const std::string& name) const
{
  const std::string place = path_join(standard_library, name);
  return host.is_file(place + ".py") || host.is_directory(place)
         || !extension(host, standard_library + "/lib-dynload", name).empty()
         || may_be_built_in(name);
}

std::string Python::package_directory(Host& host, std::string_view name) const
{
  for (const std::string& directory : places_of(name)) {
    if (host.is_directory(directory) && host.is_file(directory + "/__init__.py")) {
      return directory;
    }
    if (host.is_file(directory + ".py")) {
      break;
    }
  }
  return {};
}

std::string Python::extension(Host& host, const std::string& directory, std::string_view name) const
{
  const Strings tagged =
      host.glob(directory, sformat("{}.cpython-{}*.so", name, replace_all(version, ".", "")));
  if (!tagged.empty()) {
    return tagged[0];
  }
  return host.first_existing(directory,
                             {sformat("{}.abi3.so", name).c_str(), sformat("{}.so", name).c_str()});
}

const Package* Python::distribution(std::string_view name) const
{
  return find_package(distributions, name);
}

Strings Python::library_roots(Host& host) const
{
  Strings roots = filtered(
      path, [&](const std::string& entry) { return host.is_directory(entry + "/nvidia"); });
  for (const std::string& each : {prefix, base_prefix}) {
    if (!each.empty() && host.is_directory(each + "/conda-meta")) {
      append_unique(roots, each);
    }
  }
  return roots;
}

Strings library_roots_of(Host& host, const std::string& executable, const Environment& environment)
{
  return Python::at(host, executable, {.skips_first_entry = true}, environment,
                    host.working_directory())
      .library_roots(host);
}

std::string interpreter_in(Host& host, const std::string& prefix)
{
  return prefix.empty() ? "" : host.first_existing(prefix, {"bin/python", "bin/python3"});
}

} // namespace cuenv
