#include "python/native_modules.hpp"

#include "catalog/libraries.hpp"
#include "util/format.hpp"

#include <map>

namespace cuenv {
namespace {

using Choice = CatalogEntry::Choice;

// Whether a number that follows `text` is the version of something that a module is built against.
bool ends_in_version_tag(std::string_view text)
{
  const std::string_view name = trim(text, "._-");
  const std::string_view last_word =
      name.substr(name.find_last_not_of("abcdefghijklmnopqrstuvwxyz") + 1);
  return is_one_of(last_word, {"v", "pt", "pyt", "tf", "cu", "py", "cp", "abi", "cxx", "cpython"})
         || last_word.ends_with("torch") || last_word.ends_with("tensorflow")
         || last_word.ends_with("cuda");
}

// The path without the versions in it, which is the same for all builds of one module: "torch26"
// and "torch2_10" both become "torch". Other numbers stay: _fa2 and _fa3, or _sm80 and _sm90, are
// two modules each.
std::string without_versions(std::string_view path)
{
  std::string rest;
  while (!path.empty()) {
    const size_t start = std::min(path.find_first_of("0123456789"), path.size());
    const std::string_view lead = path.substr(0, start);
    rest += lead;
    path.remove_prefix(start);
    const std::string_view number =
        trim(path.substr(0, path.find_first_not_of("0123456789._")), "._");
    const bool is_version = has(number, ".") || (number.size() > 1 && ends_in_version_tag(lead));
    rest += is_version ? "" : number;
    path.remove_prefix(number.size());
  }
  return rest;
}

// Whether the path names the framework's release, as "torch26", "torch2.6" and "torch_2_6" do.
bool is_named_for(const std::string& path, const Framework& framework)
{
  const Version release = framework.release();
  const std::string plain = join(words(path, "._-"), "");
  const std::string tag = sformat("{}{}{}", framework.name, release[0], release[1]);
  return has(plain, tag) && leading_number(after(plain, tag)).empty();
}

// Whether the path names the CUDA, as "ops_cuda124.so" and "cu12/libops.so" do for CUDA 12.4.
bool is_named_for(const std::string& path, const Version& cuda)
{
  const std::string digits = sformat("{}{}", cuda[0], cuda[1]);
  return std::ranges::any_of(words(path, "/._-"), [&](const std::string& word) {
    const std::string_view tag = after(word, word.starts_with("cuda") ? "cuda" : "cu");
    return word.starts_with("cu") && tag.size() >= 2 && digits.starts_with(tag);
  });
}

// Where some builds are named for what is installed, the package takes no other.
template <typename Installed>
void keep_builds_named_for(const Installed& installed, std::vector<std::string>& builds)
{
  const auto is_for_another = [&](const std::string& path) {
    return !is_named_for(path, installed);
  };
  if (!std::ranges::all_of(builds, is_for_another)) {
    std::erase_if(builds, is_for_another);
  }
}

// A library's path as an import would find it. An editable install's lies outside the site
// directory.
std::string importable_path(const Python& python, const std::string& path)
{
  if (!path.starts_with('/')) {
    return path;
  }
  for (const auto& [name, place] : python.editable) {
    if (path.starts_with(place + "/") || path.starts_with(place + ".")) {
      return name + path.substr(place.size());
    }
  }
  std::string shortest = path;
  for (const std::string& entry : python.path) {
    if (is_within(path, entry) && path.size() - entry.size() <= shortest.size()) {
      shortest = path.substr(entry.size() + 1);
    }
  }
  return shortest;
}

bool is_for_other_python(const std::string& path, const Python& python)
{
  const std::string_view tag = leading_number(after(path, ".cpython-"));
  return !tag.empty() && !python.version.empty()
         && !replace_all(python.version, ".", "").starts_with(tag);
}

// A stub is never loaded, and a package's tests are no part of a job.
bool is_left_aside(const std::string& path)
{
  const std::string lower = "/" + lowercase(path);
  return has(lower, "/stubs/") || has(lower, "/tests/") || has(lower, "/test/")
         || has(lower, "_test.") || has(lower, "_tests.");
}

std::string own_name_of(const std::string& path)
{
  const std::string file = base_name(path);
  const bool is_module = has(file, ".cpython-") || has(file, ".abi3.") || !file.starts_with("lib");
  return is_module ? replace_all(before(path, "."), "/", ".") : "";
}

// The digits that stand for the * of the pattern in `path`; nothing if it has others there.
std::optional<int64_t> tag_in(const std::string& path, const Choice& choice)
{
  const size_t start = choice.files.find('*');
  return parse_integer(std::string_view(path).substr(start, path.size() + 1 - choice.files.size()));
}

// Of one major, the newest up to `wanted`, else the oldest after it. Tags are written as 124.
int64_t nearest_tag(const std::vector<int64_t>& sorted, int64_t wanted)
{
  std::optional<int64_t> nearest;
  for (const int64_t tag : sorted) {
    if (tag / 10 == wanted / 10 && (tag <= wanted || !nearest)) {
      nearest = tag;
    }
  }
  return nearest.value_or(wanted);
}

// Takes the builds that the package does not choose out of `paths`.
std::optional<MissingBuild> choose(const PackageContext& context, const Choice& choice,
                                   const Framework* framework, Strings& paths)
{
  if (choice.framework_releases
      && !(framework && choice.framework_releases->admits(framework->release()))) {
    return std::nullopt;
  }
  std::vector<int64_t> tags;
  for (const std::string& path : paths) {
    if (const auto tag = matches(path, choice.files) ? tag_in(path, choice) : std::nullopt) {
      tags.push_back(*tag);
    }
  }
  std::ranges::sort(tags);
  std::string wanted;
  const std::string forced =
      choice.variable.empty() ? "" : context.environment.text(choice.variable);
  if (choice.strategy != Choice::Strategy::none && framework && framework->cuda) {
    const int64_t own = int64_t{framework->cuda[0]} * 10 + framework->cuda[1];
    const int64_t tag =
        choice.strategy == Choice::Strategy::nearest_cuda ? nearest_tag(tags, own) : own;
    wanted = replace_all(choice.files, "*", forced.empty() ? std::to_string(tag) : forced);
  }
  std::erase_if(paths, [&](const std::string& path) {
    return matches(path, choice.files) && path != wanted;
  });
  if (wanted.empty() || contains(paths, wanted)) {
    return std::nullopt;
  }
  const Strings offered = mapped(tags, [](int64_t tag) { return dotted(static_cast<int>(tag)); });
  return MissingBuild{wanted, offered, forced.empty() ? "" : choice.variable};
}

} // namespace

bool is_support_library(const std::string& path)
{
  return is_cuda_library(path) || before(path, "/").ends_with(".libs")
         || matches(path, "nvidia/*/lib/*") || matches(path, "nvidia/*/lib64/*")
         || kind_of(path) == LibraryKind::incidental;
}

std::string package_module_of(const PackageContext& context, const NativeDistribution& distribution,
                              const RecordedFile& library)
{
  const std::string path = importable_path(context.python, library.path);
  if (!has(path, "/")) {
    return replace_all(distribution.package.name, "-", "_");
  }
  // Several distributions share a namespace such as `cuda`, which has no __init__.py.
  const std::string top(before(path, "/"));
  const std::string second(before(after(path, "/"), "/"));
  const std::string directory = path_join(dir_name(distribution.package.record), top);
  const bool is_in_namespace =
      path == library.path && !context.host.exists(directory + "/__init__.py")
      && context.host.exists(sformat("{}/{}/__init__.py", directory, second));
  return is_in_namespace ? top + "." + second : top;
}

NativeModules native_modules_of(const PackageContext& context,
                                const NativeDistribution& distribution, const CatalogEntry& entry,
                                const Framework* framework)
{
  NativeModules found;
  std::map<std::string, const RecordedFile*> by_path;
  Strings paths;
  for (const RecordedFile& library : distribution.libraries) {
    const std::string path = importable_path(context.python, library.path);
    if (is_support_library(path) || is_left_aside(path)) {
      continue;
    }
    if (is_for_other_python(path, context.python)) {
      if (!context.python.has_module(context.host, own_name_of(path))) {
        found.stale_modules.push_back({package_module_of(context, distribution, library),
                                       own_name_of(path),
                                       {distribution.path_of(library)}});
      }
      continue;
    }
    by_path[path] = &library;
    paths.push_back(path);
  }
  for (const Choice& choice : entry.choices) {
    if (std::optional<MissingBuild> missing = choose(context, choice, framework, paths)) {
      found.missing_build = std::move(missing);
    }
  }
  const Version stated_cuda = cuda_stated_as(stated_in(context, entry.cuda));
  std::map<std::string, Strings> by_module;
  for (const std::string& path : paths) {
    by_module[without_versions(path)].push_back(path);
  }
  for (auto& [key, builds] : by_module) {
    if (framework) {
      keep_builds_named_for(*framework, builds);
      keep_builds_named_for(framework->cuda, builds);
    } else if (stated_cuda) {
      keep_builds_named_for(stated_cuda, builds);
    }
    NativeModule& module = found.modules.emplace_back(NativeModule{
        .package_module = package_module_of(context, distribution, *by_path[builds[0]]),
        .own_name = own_name_of(builds[0]),
        .is_optional = matches_any(builds[0], entry.optional_files)});
    for (const std::string& build : builds) {
      module.builds.push_back(distribution.path_of(*by_path[build]));
    }
  }
  return found;
}

} // namespace cuenv
