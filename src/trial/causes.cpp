#include "trial/causes.hpp"

#include "install/package_change.hpp"
#include "python/requirements.hpp"
#include "util/format.hpp"

#include <array>

namespace cuenv {
namespace {

constexpr size_t k_longest_line = 400;

// The first line that says something, at a length that can be read.
std::string gist_of(std::string_view text)
{
  const Strings lines = filtered(
      words(text, "\r\n"), [](const std::string& line) { return !trim(line, " \t*=-#").empty(); });
  const std::string line(lines.empty() ? "" : trim(lines[0]));
  return line.size() > k_longest_line
             ? line.substr(0, line.rfind(' ', k_longest_line)).substr(0, k_longest_line) + " …"
             : line;
}

// The library that a message of the loader's misses; empty if it is about something else.
std::string absent_library_in(std::string_view message)
{
  constexpr std::string_view k_sign = ": cannot open shared object file";
  const Strings lead = words(before(message, k_sign));
  return has(message, k_sign) && !lead.empty() ? lead.back() : "";
}

void add_chain(const Owners& owners, const ImportOutcome& outcome, ImportFailure& failure)
{
  for (const auto& [file, line] : outcome.frames) {
    if (const Package* owner = file.starts_with('/') ? owners.of_file(file) : nullptr) {
      // A lazy module or a wrapper calls back, and is not at fault for that.
      std::erase(failure.chain, owner->name);
      failure.chain.push_back(owner->name);
      failure.place = line.empty() ? file : sformat("{}, line {}", file, line);
    }
  }
}

// Many packages test a version themselves, and name the other package in their message.
const Package* package_named_in(const Evidence& evidence, const Owners& owners,
                                const ImportFailure& failure, const std::string& message)
{
  for (const std::string& word : words(gist_of(message), " \t'\"`,:;()[]<>=!~")) {
    const std::string name(before(word, "."));
    if (name.size() < 3 || !is_word(name, "_-")) {
      continue;
    }
    const Package* package = evidence.python->distribution(normalize_package_name(name));
    package = package ? package : owners.of_module(name);
    if (package && package->name != failure.culprit()) {
      return package;
    }
  }
  return nullptr;
}

std::string provider_of(const Evidence& evidence, const Owners& owners,
                        const ImportOutcome& outcome, const ImportFailure& failure)
{
  if (const Package* asked = outcome.module.empty() ? nullptr : owners.of_module(outcome.module);
      asked && asked->name != failure.culprit()) {
    return asked->name;
  }
  const GpuPackage* package = evidence.package_named(failure.culprit());
  const Framework* framework = package && !package->is_part_of_framework
                                   ? evidence.framework_named(package->framework)
                                   : nullptr;
  if (framework && has(outcome.message, "undefined symbol")) {
    return Role::of(*framework).package;
  }
  const Package* named = package_named_in(evidence, owners, failure, outcome.message);
  return named ? named->name : "";
}

// What the packages of the chain require and do not have. A requirement that is absent counts if it
// is the culprit's, or if a module is absent. One that is there in another version counts if it is
// on a package that had a part in the failure.
Strings unmet_requirements(Host& host, const Python& python, const ImportFailure& failure)
{
  Strings unmet;
  Strings involved = failure.chain;
  involved.push_back(failure.provider);
  for (const std::string& name : involved) {
    const Package* package = python.distribution(name);
    if (!package || is_from_conda(host, *package)) {
      continue;
    }
    for (const Dependency& each : dependencies_of(host, python, *package, Extent::own)) {
      const Requirement& requirement = each.requirement;
      const Package* installed = python.distribution(requirement.name());
      const bool is_cause =
          installed ? !each.is_extra && contains(involved, installed->name)
                          && requirement.admits(installed->version) == false
          : each.is_extra ? requirement.name() == normalize_package_name(failure.absent_module)
                          : name == failure.culprit() || !failure.absent_module.empty();
      if (is_cause && !find_by(unmet, package_in, requirement.name())) {
        unmet.push_back(requirement.text());
      }
    }
  }
  return unmet;
}

void add_changed_file(Host& host, const Python& python, const Owners& owners,
                      const WantedImport& import, ImportFailure& failure)
{
  const Package* imported = owners.of_module(import.module);
  for (const Package* package :
       {python.distribution(failure.provider), python.distribution(failure.culprit()), imported,
        failure.absent_module.empty() ? nullptr : owners.of_module(failure.absent_module)}) {
    // conda rewrites files after their record has been made.
    const auto change =
        package && !is_from_conda(host, *package) ? owners.first_change_in(*package) : std::nullopt;
    // A user's patch to some other file is no cause.
    if (change
        && (change->overwriter || !host.exists(change->path)
            || failure.place.starts_with(change->path))) {
      failure.changed_file = change->path;
      failure.changed_package = package->name;
      failure.overwriter = change->overwriter ? change->overwriter->name : "";
      return;
    }
  }
}

} // namespace

bool is_about_driver(std::string_view text)
{
  constexpr std::array k_signs{"libcuda.so",
                               "libnvidia-",
                               "libnvcuvid",
                               "nvidia driver",
                               "cuda driver",
                               "active drivers",
                               "no cuda gpus",
                               "no cuda-capable",
                               "insufficientdriver",
                               "nodevice",
                               "cuda_error_",
                               "stub library",
                               "stublibrary",
                               "nvml",
                               "nvidia-smi",
                               "cuinit",
                               "no gpu",
                               "cuda is not available",
                               "cuda unavailable",
                               "cudasupporterror",
                               "cuda error"};
  return std::ranges::any_of(
      k_signs, [lower = lowercase(text)](const char* sign) { return has(lower, sign); });
}

ImportFailure explain_failure(Host& host, const Evidence& evidence, const Owners& owners,
                              const WantedImport& import, const ImportOutcome& outcome)
{
  const Python& python = *evidence.python;
  const std::string gist = gist_of(outcome.message);
  ImportFailure failure{.import = import,
                        .kind = *outcome.failure,
                        .what = outcome.exception.empty() || gist.empty()
                                    ? outcome.exception + gist
                                    : outcome.exception + ": " + gist,
                        .hint = gist_of(outcome.hint)};
  add_chain(owners, outcome, failure);
  // An exit and a flood leave no traceback.
  if (const Package* imported = owners.of_module(import.module);
      imported && outcome.frames.empty() && failure.kind != ImportFailure::Kind::raised) {
    failure.chain = {imported->name};
  }
  // The loader's own words get lost where a package has tried several files.
  for (const auto& [file, why] : outcome.refused) {
    if (failure.hint.empty() && !has(outcome.message, why) && owners.of_file(file)
        && owners.of_file(file)->name == failure.culprit()) {
      failure.hint = gist_of(why);
    }
  }
  // A part of an installed package is not absent, but of another release.
  if (outcome.exception == "ModuleNotFoundError"
      && (!has(outcome.module, ".") || !owners.of_module(outcome.module))) {
    failure.absent_module = outcome.module;
  }
  failure.absent_library = absent_library_in(gist);
  if (failure.absent_library.empty()) {
    failure.absent_library = absent_library_in(failure.hint);
  }
  if (const auto own = outcome.own_files.find(outcome.module); own != outcome.own_files.end()) {
    failure.own_file = own->second;
  }
  if (failure.absent_module.empty()) {
    failure.provider = provider_of(evidence, owners, outcome, failure);
  }
  failure.unmet = unmet_requirements(host, python, failure);
  add_changed_file(host, python, owners, import, failure);
  return failure;
}

std::vector<ImportFailure> swallowed_failures(const Evidence& evidence, const Owners& owners,
                                              const WantedImport& import,
                                              const ImportOutcome& outcome, const Names& loaded)
{
  std::vector<ImportFailure> failures;
  for (const auto& [file, why] : outcome.refused) {
    const Package* owner = file.starts_with('/') ? owners.of_file(file) : nullptr;
    // The loader names files by their real paths. A package may try one build after another.
    const std::string folder = base_name(dir_name(file));
    const std::string stem(trim(before(base_name(file), "."), "0123456789"));
    const auto stands_in = [&](const std::string& other) {
      return base_name(dir_name(other)) == folder && base_name(other).starts_with(stem);
    };
    if (!owner || is_about_driver(why) || std::ranges::any_of(loaded, stands_in)
        || find_by(failures, &ImportFailure::culprit, owner->name)) {
      continue;
    }
    ImportFailure& failure =
        failures.emplace_back(ImportFailure{.import = import,
                                            .kind = ImportFailure::Kind::swallowed,
                                            .what = gist_of(why),
                                            .place = file,
                                            .chain = {owner->name}});
    failure.absent_library = absent_library_in(failure.what);
    if (has(why, "undefined symbol")) {
      failure.provider = provider_of(evidence, owners, {.message = why}, failure);
    }
  }
  return failures;
}

} // namespace cuenv
