#include "python/distributions.hpp"

#include "catalog/packages.hpp"
#include "util/format.hpp"
#include "util/value.hpp"

#include <charconv>

namespace cuenv {
namespace {

constexpr int k_deepest_source_folder = 4;

void add_libraries_below(Host& host, const std::string& directory, int depth,
                         std::vector<RecordedFile>& libraries)
{
  for (const std::string& name : host.list_directory(directory)) {
    const std::string path = path_join(directory, name);
    if (is_library_name(name)) {
      libraries.push_back({path});
    } else if (depth < k_deepest_source_folder && is_word(name, "_")
               && !is_one_of(name, {"__pycache__", "build", "csrc", "include", "tests"})) {
      add_libraries_below(host, path, depth + 1, libraries);
    }
  }
}

// The packages in the directories that a distribution's .pth files name.
Strings packages_on_its_path(Host& host, const Package& package, std::string_view record)
{
  Strings names;
  const std::string site = dir_name(package.record);
  while (!record.empty()) {
    const std::string_view file = before(take_line(record), ",");
    if (!file.ends_with(".pth")) {
      continue;
    }
    for (const std::string& line :
         words(host.read_file(path_join(site, file), 1 << 16).value_or(""), "\r\n")) {
      for (const std::string& marker : host.glob(path_join(site, line), "*/__init__.py")) {
        names.push_back(base_name(dir_name(marker)));
      }
    }
  }
  return names;
}

// An editable install records none of the modules that were built in its source tree.
void add_unrecorded_libraries(Host& host, const Python& python, std::string_view record,
                              NativeDistribution& distribution)
{
  const Package& package = distribution.package;
  Strings names = words(host.read_file(package.record + "/top_level.txt", 4096).value_or(""));
  names = names.empty() ? packages_on_its_path(host, package, record) : names;
  append_unique(names, replace_all(package.name, "-", "_"));
  for (const std::string& name : names) {
    if (const std::string directory = python.package_directory(host, name); !directory.empty()) {
      add_libraries_below(host, directory, 0, distribution.libraries);
      continue;
    }
    for (const std::string& place : python.places_of(name)) {
      if (std::string module = python.extension(host, dir_name(place), base_name(place));
          !module.empty()) {
        distribution.libraries.push_back({std::move(module)});
        break;
      }
    }
  }
}

std::string without_percent_escapes(std::string_view url)
{
  std::string text;
  while (!url.empty()) {
    unsigned char byte = 0;
    const bool is_escape = url.size() >= 3 && url[0] == '%'
                           && std::from_chars(&url[1], &url[1] + 2, byte, 16).ptr == &url[1] + 2;
    text += is_escape ? static_cast<char>(byte) : url[0];
    url.remove_prefix(is_escape ? 3 : 1);
  }
  return text;
}

// Nothing unless the install is editable, and empty if it does not say where its source lies.
std::optional<std::string> source_tree_of(Host& host, const Package& package,
                                          std::string_view record)
{
  if (package.record.ends_with(".egg-info") && !dir_name(package.record).ends_with("-packages")) {
    return "";
  }
  if (search(record, ".pth,") == std::string_view::npos) {
    return std::nullopt;
  }
  const Value origin =
      parse_json(host.read_file(package.record + "/direct_url.json", 1 << 16).value_or(""));
  if (origin["dir_info"]["editable"].text != "true") {
    return std::nullopt;
  }
  const std::string& url = origin["url"].text;
  return url.starts_with("file:///") ? without_percent_escapes(after(url, "file://")) : "";
}

bool runs_on_cuda(const Package& package, std::string_view record,
                  const std::vector<Package>& installed)
{
  const auto is_cudas = [&](const std::string& dependency) {
    const std::string_view name = before(dependency, " ");
    const Package* other = find_package(installed, name);
    return is_one_of(name, {"__cuda", "cuda-version", "cudatoolkit"})
           || (other && has(other->build, "cuda"));
  };
  return has(package.build, "cuda") || std::ranges::any_of(conda_list(record, "depends"), is_cudas);
}

// What conda put into a site directory, by the path of each distribution's metadata. conda lists
// what it really installed, where RECORD lists what the wheel had before conda's build moved it.
std::map<std::string, NativeDistribution> installed_by_conda(Host& host, const std::string& prefix)
{
  std::map<std::string, NativeDistribution> found;
  const std::vector<Package> installed = conda_packages_in(host, prefix);
  for (const Package& package : installed) {
    // Any other is no Python package, or one without compiled code.
    if (!has(package.build, "py3") && !has(package.build, "cuda") && !has(package.build, "cp3")) {
      continue;
    }
    const MappedFile record(open_record(host, package.record));
    NativeDistribution distribution{.is_conda_cuda_build =
                                        runs_on_cuda(package, record.bytes(), installed)};
    std::string metadata;
    for (const std::string& file : conda_list(record.bytes(), "files")) {
      const std::string_view in_site = after(file, "site-packages/");
      const std::string_view top = before(in_site, "/");
      if (top.ends_with(".dist-info") || top.ends_with(".egg-info")) {
        metadata = sformat("{}/{}site-packages/{}", prefix, before(file, "site-packages/"), top);
      } else if (is_library_name(in_site)) {
        distribution.libraries.push_back({std::string(in_site)});
      }
    }
    found.try_emplace(metadata, std::move(distribution));
  }
  return found;
}

} // namespace

std::string NativeDistribution::path_of(const RecordedFile& library) const
{
  return path_join(dir_name(package.record), library.path);
}

std::vector<NativeDistribution> native_distributions(Host& host, const Python& python)
{
  const std::map<std::string, NativeDistribution> condas =
      python.base_prefix.empty() ? decltype(condas)()
                                 : installed_by_conda(host, python.base_prefix);
  std::vector<NativeDistribution> found;
  for (const Package& package : python.distributions) {
    if (is_cpu_package(host, package.name)) {
      continue;
    }
    NativeDistribution distribution{package};
    if (const auto conda = condas.find(package.record);
        conda != condas.end() && is_from_conda(host, package)) {
      distribution = conda->second;
      distribution.package = package;
    } else {
      const MappedFile record(open_record(host, package.record + "/RECORD"));
      distribution.libraries = libraries_in_record(record.bytes());
      const std::optional<std::string> source_tree = source_tree_of(host, package, record.bytes());
      distribution.source_tree = source_tree.value_or("");
      if (source_tree && distribution.libraries.empty()) {
        add_unrecorded_libraries(host, python, record.bytes(), distribution);
      }
    }
    if (!distribution.libraries.empty()) {
      found.push_back(std::move(distribution));
    }
  }
  return found;
}

Descriptor open_record(Host& host, const std::string& path)
{
  return host.is_larger_than(path, k_largest_text) ? Descriptor() : host.open_file(path);
}

bool is_from_conda(Host& host, const Package& distribution)
{
  return distribution.record.ends_with(".egg-info")
         || trim(host.read_file(distribution.record + "/INSTALLER", 64).value_or("")) == "conda";
}

std::string conda_text(std::string_view record, std::string_view key)
{
  return std::string(before(after(after(record, sformat("\"{}\":", key)), "\""), "\""));
}

Strings conda_list(std::string_view record, std::string_view key)
{
  std::string_view rest = after(after(record, sformat("\"{}\":", key)), "[");
  Strings items;
  while ((rest = trim(rest, " \t\r\n,")).starts_with('"')) {
    items.emplace_back(before(rest.substr(1), "\""));
    rest = after(rest.substr(1), "\"");
  }
  return items;
}

} // namespace cuenv
