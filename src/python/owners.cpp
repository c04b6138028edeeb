#include "python/owners.hpp"

#include "python/distributions.hpp"
#include "python/requirements.hpp"

#include <filesystem>

namespace cuenv {
namespace {

// Python takes each ".." out of its search path, without a look at the disk.
std::string as_python_names(const std::string& path)
{
  return tidy_path(std::filesystem::path(path).lexically_normal().string());
}

// "a.b" for a/b/__init__.py, a/b.py and a/b.abi3.so. Empty for a file that cannot be imported.
std::string module_in_file(std::string_view path)
{
  const std::string file = base_name(path);
  const bool is_plain_library = file.starts_with("lib") && !file.ends_with(".py")
                                && !has(file, ".cpython-") && !has(file, ".abi3.");
  const std::string stem(path.substr(0, path.size() - file.size() + before(file, ".").size()));
  return is_plain_library || !is_word(stem, "/_")
             ? ""
             : replace_all(before(stem, "/__init__"), "/", ".");
}

// Many wheels install such a folder by mistake, and each writes over the last one's.
bool is_stray_folder(std::string_view name)
{
  return is_one_of(name, {"benchmark", "benchmarks", "build", "doc", "docs", "example", "examples",
                          "scripts", "setup", "test", "tests", "tools"});
}

} // namespace

Owners::Owners(Host& host, const Python& python) : m_host(host), m_python(python)
{
  for (const Package& package : python.distributions) {
    const std::string site = as_python_names(dir_name(package.record));
    const MappedFile record(open_record(host, package.record + "/RECORD"));
    for (std::string_view rows = record.bytes(); !rows.empty();) {
      const std::string_view row = take_line(rows);
      if (const std::string_view path = before(row, ",");
          (path.ends_with(".py") || is_library_name(path)) && !path.starts_with("..")
          && !is_stray_folder(before(path, "/"))) {
        m_claims.emplace(
            path_join(site, path),
            Claim{&package, parse_integer(row.substr(row.rfind(',') + 1)).value_or(-1)});
      }
    }
  }
}

bool Owners::is_on_disk(const std::string& path, const Claim& claim) const
{
  return m_host.exists(path)
         && (claim.size < 0 || std::cmp_equal(claim.size, m_host.journal().target(path).size));
}

const Package* Owners::of_file(const std::string& file) const
{
  const std::string path = as_python_names(file);
  const auto [first, last] = m_claims.equal_range(path);
  for (auto each = first; each != last; ++each) {
    if (std::next(each) == last || is_on_disk(path, each->second)) {
      return each->second.package;
    }
  }
  // An editable install and an .egg-info record no code, and go by their top-level names.
  const auto holds_it = [&](const std::string& module) {
    return std::ranges::any_of(m_python.places_of(module), [&](const std::string& each) {
      const std::string place = as_python_names(each);
      return path.starts_with(place + "/") || path.starts_with(place + ".");
    });
  };
  return find_where(m_python.distributions, [&](const Package& package) {
    return holds_it(replace_all(package.name, "-", "_"))
           || std::ranges::any_of(
               words(m_host.read_file(package.record + "/top_level.txt", 4096).value_or("")),
               holds_it);
  });
}

const Package* Owners::of_module(const std::string& module) const
{
  for (std::string name = module; !name.empty(); name.erase(has(name, ".") ? name.rfind('.') : 0)) {
    for (const std::string& top : m_python.places_of(before(name, "."))) {
      const std::string place =
          as_python_names(top + "/" + replace_all(after(name, "."), ".", "/"));
      for (const std::string& start : {place + "/__init__.py", place + "."}) {
        if (const auto found = m_claims.lower_bound(start);
            found != m_claims.end() && found->first.starts_with(start)) {
          return of_file(found->first);
        }
      }
      if (m_host.is_file(place + "/__init__.py")) {
        return of_file(place + "/__init__.py");
      }
    }
  }
  return nullptr;
}

Strings Owners::modules_of(const Package& package) const
{
  // Only the outermost count. In a namespace such as `cuda`, those lie one level down. What begins
  // deeper is a part of another package, which may well load it under another name.
  constexpr size_t k_deepest = 2;
  const std::string site = as_python_names(dir_name(package.record)) + "/";
  std::map<size_t, Strings> by_depth;
  for (const auto& [path, claim] : m_claims) {
    if (const std::string module = claim.package == &package && path.starts_with(site)
                                       ? module_in_file(path.substr(site.size()))
                                       : "";
        !module.empty() && !module.starts_with("__") && !is_stray_folder(module)) {
      by_depth[split(module, ".").size()].push_back(module);
    }
  }
  const std::string own = replace_all(without_cuda_suffix(package.name), "-", "_");
  if (by_depth.empty() || by_depth.begin()->first > k_deepest) {
    return m_python.package_directory(m_host, own).empty() ? Strings() : Strings{own};
  }
  Strings modules = by_depth.begin()->second;
  std::ranges::sort(modules, {}, [&](const std::string& module) {
    const std::string name = lowercase(replace_all(module, ".", "_"));
    return std::tuple(name != own, !has(own, name), name.starts_with('_'), module);
  });
  return modules;
}

std::optional<Owners::Change> Owners::first_change_in(const Package& package) const
{
  for (const auto& [path, claim] : m_claims) {
    if (claim.package == &package && !is_on_disk(path, claim)) {
      const Package* other = m_host.exists(path) ? of_file(path) : nullptr;
      return Change{path, other == &package ? nullptr : other};
    }
  }
  return std::nullopt;
}

} // namespace cuenv
