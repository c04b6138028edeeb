#include "python/requirements.hpp"

#include "catalog/libraries.hpp"
#include "catalog/packages.hpp"
#include "elf/elf_file.hpp"
#include "python/distributions.hpp"
#include "python/markers.hpp"

#include <elf.h>

#include <deque>
#include <set>

namespace cuenv {
namespace {

constexpr std::string_view k_bundle = "cuda-toolkit";

// A distribution as it is asked for.
struct Asked {
  const Package* package;
  Strings extras;
  std::string requirer; // of what it lists
  bool is_extra;
};

bool holds_with(const std::string& marker, const Python& python, const std::string& extra)
{
  return marker_holds(marker, {std::string(leading_number(python.version)),
                               host_machine() == EM_X86_64 ? "x86_64" : "aarch64", extra});
}

Strings extras_asked_by(std::string_view requirement)
{
  return mapped(words(before(after(requirement, "["), "]"), ", "), normalize_package_name);
}

std::vector<Dependency> follow(Host& host, const Python& python, const Package& root, Extent extent)
{
  std::vector<Dependency> found;
  std::set<std::pair<const Package*, Strings>> seen;
  // What is required outright is followed first, so that nothing of it passes for an extra's.
  std::deque<Asked> required{{&root, {}, root.name, false}};
  std::deque<Asked> optional;
  while (!required.empty() || !optional.empty()) {
    std::deque<Asked>& queue = required.empty() ? optional : required;
    const Asked asked = std::move(queue.front());
    queue.pop_front();
    if (!seen.emplace(asked.package, asked.extras).second) {
      continue;
    }
    for (const Metadata::Dependency& listed : Metadata::of(host, *asked.package).dependencies) {
      const auto& [name, text, marker] = listed;
      const Strings extras = extras_in(marker);
      const auto holds = [&](const std::string& extra) {
        return holds_with(listed.marker, python, extra);
      };
      const auto is_chosen = [&](const std::string& extra) {
        return contains(asked.extras, extra) && holds(extra);
      };
      const bool is_asked = extras.empty() ? holds("") : std::ranges::any_of(extras, is_chosen);
      if (!is_asked && (asked.package != &root || std::ranges::none_of(extras, holds))) {
        continue;
      }
      std::optional<Requirement> requirement = Requirement::parse(text);
      if (!requirement || name == root.name) {
        continue;
      }
      const Package* installed = python.distribution(name);
      const Dependency& each = found.emplace_back(
          Dependency{std::move(*requirement), asked.requirer, installed != nullptr,
                     asked.is_extra || !is_asked, asked.package->name});
      if (installed && (extent == Extent::transitive || name == k_bundle)
          && !is_cpu_package(host, name)) {
        (each.is_extra ? optional : required)
            .push_back({installed, extras_asked_by(text), name == k_bundle ? asked.requirer : name,
                        each.is_extra});
      }
    }
  }
  return found;
}

// What the wheel that holds a library may be called, without the suffix for CUDA's major.
Strings wheel_names_for(const std::string& library, const Version& cuda)
{
  if (const Component* component = component_of(library)) {
    return {"nvidia-" + component->wheel};
  }
  // libnvshmem_host comes in nvidia-nvshmem, libnvcomp in nvidia-libnvcomp, libcudf in libcudf.
  const std::string bare = lowercase(before(after(library_stem(library), "lib"), "_"));
  if (bare == "nvvm" && cuda && cuda[0] < 13) {
    return {"nvidia-cuda-nvcc"};
  }
  return {"nvidia-" + bare, "nvidia-lib" + bare, "lib" + bare};
}

} // namespace

const std::vector<Dependency>& dependencies_of(Host& host, const Python& python,
                                               const Package& package, Extent extent)
{
  using Key = std::tuple<Strings, std::string, Extent>;
  const auto [known, is_new] = host.memo<std::map<Key, std::vector<Dependency>>>().try_emplace(
      {python.path, package.record, extent});
  if (is_new) {
    known->second = follow(host, python, package, extent);
  }
  return known->second;
}

Version cuda_in_name(std::string_view name)
{
  for (const std::string& word : words(name, "-")) {
    const std::string_view digits =
        leading_number(after(word, word.starts_with("cuda") ? "cuda" : "cu"));
    if (word.starts_with("cu") && digits.size() >= 2) {
      return Version::parse(digits.substr(0, 2));
    }
  }
  return {};
}

bool is_cuda_distribution(std::string_view name)
{
  // nvidia-ml-py only asks the driver for figures, and monitors of all kinds require it.
  return (name.starts_with("nvidia-") && !name.starts_with("nvidia-ml-py"))
         || name.starts_with("cuda-") || cuda_in_name(name);
}

std::string without_cuda_suffix(const std::string& name)
{
  const auto is_plain = [](const std::string& part) { return !cuda_in_name(part); };
  return join(filtered(words(name, "-"), is_plain), "-");
}

const Dependency* absent_wheel_for(Host& host, const Python& python, const Package& package,
                                   const std::string& name, const Version& cuda)
{
  if (is_private_copy(name) || is_from_conda(host, package)) {
    return nullptr;
  }
  const Strings candidates = wheel_names_for(name, cuda);
  for (const Dependency& each : dependencies_of(host, python, package, Extent::transitive)) {
    const std::string& wheel = each.requirement.name();
    // Extras offer one set of wheels for each CUDA, and from CUDA 13 on most names have no suffix.
    const Version named = cuda_in_name(wheel);
    const bool is_for_this_cuda =
        !each.is_extra || !cuda || (named ? named[0] == cuda[0] : cuda[0] >= 13);
    if (is_for_this_cuda && contains(candidates, without_cuda_suffix(wheel))) {
      return each.is_installed ? nullptr : &each;
    }
  }
  return nullptr;
}

} // namespace cuenv
