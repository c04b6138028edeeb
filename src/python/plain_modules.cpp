#include "python/plain_modules.hpp"

#include "catalog/modules.hpp"

#include <deque>

namespace cuenv {
namespace {

constexpr size_t k_samples = 2; // for each package or part of one that the job names
constexpr size_t k_most_files_read = 500;

// The top-level name, and those below it that the job is sure to import.
Strings parts_imported(const Imports& imports, const std::string& top)
{
  Strings parts{top};
  for (auto each = imports.certain.lower_bound(top + ".");
       each != imports.certain.end() && each->starts_with(top + "."); ++each) {
    parts.push_back(*each);
  }
  return parts;
}

bool lies_in_module(std::string_view path, const std::string& module)
{
  const std::string place = replace_all(module, ".", "/");
  return path.starts_with(place + "/") || path.starts_with(place + ".");
}

using ByTopName = std::map<std::string_view, const NativeDistribution*>;

ByTopName by_top_name(std::span<const NativeDistribution> distributions)
{
  ByTopName known;
  for (const NativeDistribution& each : distributions) {
    for (const RecordedFile& file : each.libraries) {
      known.emplace(before(before(file.path, "/"), "."), &each);
    }
  }
  return known;
}

std::optional<NativeDistribution> distribution_with(const PackageContext& context,
                                                    const ByTopName& known, const std::string& top)
{
  if (const auto found = known.find(top); found != known.end()) {
    return *found->second;
  }
  // The records of the commonest packages have not been read.
  const Package* package = context.python.distribution(normalize_package_name(top));
  package = package ? package : context.python.distribution(requirement_for_module(top));
  if (!package || !is_cpu_package(context.host, package->name)) {
    return std::nullopt;
  }
  const MappedFile record(open_record(context.host, package->record + "/RECORD"));
  return NativeDistribution{*package, libraries_in_record(record.bytes())};
}

Strings largest_modules(const PackageContext& context, NativeDistribution distribution,
                        const std::string& top)
{
  const std::string tag = ".cpython-" + replace_all(context.python.version, ".", "");
  std::erase_if(distribution.libraries, [&](const RecordedFile& file) {
    const bool is_module =
        has(file.path, tag) || has(file.path, ".abi3.")
        || (!has(file.path, ".cpython-") && !base_name(file.path).starts_with("lib"));
    return !is_module || has(file.path, "test");
  });
  std::ranges::sort(distribution.libraries, std::greater(),
                    [](const RecordedFile& file) { return std::tie(file.size, file.path); });
  Strings paths;
  for (const std::string& part : parts_imported(context.imports, top)) {
    size_t taken = 0;
    for (const RecordedFile& file : distribution.libraries) {
      if (lies_in_module(file.path, part) && taken++ < k_samples) {
        append_unique(paths, distribution.path_of(file));
      }
    }
  }
  return paths;
}

} // namespace

std::vector<PlainModule> find_plain_modules(const PackageContext& context,
                                            std::span<const NativeDistribution> distributions,
                                            std::span<const GpuPackage> gpu_packages)
{
  const auto& [host, python, imports, environment] = context;
  const ByTopName known = by_top_name(distributions);
  std::vector<PlainModule> modules;
  bool has_met_gpu = false;
  bool has_met_other = false;
  for (const std::string& top : imports.modules) {
    const auto is_its = [&](const GpuPackage& each) { return contains(each.modules, top); };
    if (std::ranges::any_of(gpu_packages, is_its)) {
      has_met_gpu = true;
      continue;
    }
    if (!imports.certain.contains(top) || imports.own.contains(top)) {
      continue;
    }
    if (const auto found = distribution_with(context, known, top);
        found && python.has_module(host, top)) {
      // Another package of its name may come earlier on the path.
      const std::string directory = python.package_directory(host, top);
      const bool is_imported =
          directory.empty() || dir_name(directory) == dir_name(found->package.record);
      for (const std::string& path :
           is_imported ? largest_modules(context, *found, top) : Strings()) {
        modules.push_back({found->package, top, path, !has_met_gpu, has_met_other});
      }
    }
    has_met_other = has_met_other || (!has_met_gpu && python.has_module(host, top));
  }
  return modules;
}

bool is_sure_to_load(Host& host, const Python& python, const Imports& imports,
                     const std::string& path)
{
  const std::string* site = nullptr;
  for (const std::string& entry : python.path) {
    site = is_within(path, entry) && (!site || entry.size() > site->size()) ? &entry : site;
  }
  if (!site) {
    return false;
  }
  const std::string wanted = replace_all(before(path.substr(site->size() + 1), "."), "/", ".");
  const std::string top(before(wanted, "."));
  // A module that is named after its package is that package, by whichever means it is loaded.
  if (wanted == top + "." + top) {
    return true;
  }
  const Strings starts = parts_imported(imports, top);
  Names seen(starts.begin(), starts.end());
  std::deque<std::string> queue(starts.begin(), starts.end());
  for (size_t count = 0; !queue.empty() && !seen.contains(wanted) && count < k_most_files_read;
       queue.pop_front()) {
    const std::string module = queue.front();
    const std::string place = path_join(*site, replace_all(module, ".", "/"));
    const bool is_package = host.is_directory(place);
    const std::optional<std::string> source =
        host.read_file(place + (is_package ? "/__init__.py" : ".py"));
    count += source ? 1 : 0;
    const std::string package = is_package ? module : module.substr(0, module.rfind('.'));
    Strings next{package};
    for (const ImportStatement& each : statements_in(source.value_or("")).imports) {
      if (!each.is_in_function
          && (each.runs == ImportStatement::Runs::always
              || each.runs == ImportStatement::Runs::perhaps)) {
        next.push_back(absolute_name(each.module, package));
      }
    }
    for (const std::string& name : next) {
      if (before(name, ".") == top && seen.insert(name).second) {
        queue.push_back(name);
      }
    }
  }
  return seen.contains(wanted);
}

} // namespace cuenv
