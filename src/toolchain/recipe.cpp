#include "toolchain/recipe.hpp"

#include "catalog/libraries.hpp"
#include "catalog/releases.hpp"
#include "util/format.hpp"

#include <algorithm>

namespace cuenv {
namespace {

// The wheels of each release's last update. NVIDIA's cuda-toolkit wheel serves for any other, but
// it lets nvJitLink float, so it cannot hold a toolchain to one release by itself.
struct WheelSet {
  const char* release;
  const char* versions; // in the order of k_wheel_columns
};

constexpr std::string_view k_wheel_columns =
    "cuda-runtime cublas cufft curand cusolver cusparse cuda-nvrtc nvjitlink cuda-cupti cuda-nvcc";

constexpr WheelSet k_wheel_sets[] = {
    {"11.8.0",
     "11.8.89 11.11.3.6 10.9.0.58 10.3.0.86 11.4.1.48 11.7.5.86 11.8.89 - 11.8.87 11.8.89"},
    {"12.0.1", "12.0.146 12.0.2.224 11.0.1.95 10.3.1.124 11.4.3.1 12.0.1.140 12.0.140 12.0.140 "
               "12.0.146 12.0.140"},
    {"12.1.1", "12.1.105 12.1.3.1 11.0.2.54 10.3.2.106 11.4.5.107 12.1.0.106 12.1.105 12.1.105 "
               "12.1.105 12.1.105"},
    {"12.2.2", "12.2.140 12.2.5.6 11.0.8.103 10.3.3.141 11.5.2.141 12.1.2.141 12.2.140 12.2.140 "
               "12.2.142 12.2.140"},
    {"12.3.2", "12.3.101 12.3.4.1 11.0.12.1 10.3.4.107 11.5.4.101 12.2.0.103 12.3.107 12.3.101 "
               "12.3.101 12.3.107"},
    {"12.4.1", "12.4.127 12.4.5.8 11.2.1.3 10.3.5.147 11.6.1.9 12.3.1.170 12.4.127 12.4.127 "
               "12.4.127 12.4.131"},
    {"12.5.1",
     "12.5.82 12.5.3.2 11.2.3.61 10.3.6.82 11.6.3.83 12.5.1.3 12.5.82 12.5.82 12.5.82 12.5.82"},
    {"12.6.3",
     "12.6.77 12.6.4.1 11.3.0.4 10.3.7.77 11.7.1.2 12.5.4.2 12.6.85 12.6.85 12.6.80 12.6.85"},
    {"12.8.2",
     "12.8.90 12.8.5.5 11.3.3.83 10.3.9.90 11.7.3.90 12.5.8.93 12.8.93 12.8.93 12.8.90 12.8.93"},
    {"12.9.2",
     "12.9.79 12.9.2.10 11.4.1.4 10.3.10.19 11.7.5.82 12.5.10.65 12.9.86 12.9.86 12.9.79 12.9.86"},
    {"13.0.3",
     "13.0.96 13.1.1.3 12.0.0.61 10.4.0.35 12.0.4.66 12.6.3.3 13.0.88 13.0.88 13.0.85 13.0.88"},
    {"13.1.2",
     "13.1.80 13.2.2.2 12.1.0.78 10.4.1.81 12.0.9.81 12.7.3.1 13.1.115 13.1.115 13.1.115 13.1.115"},
    {"13.2.2",
     "13.2.86 13.4.1.3 12.2.0.57 10.4.2.66 12.2.0.11 12.7.10.12 13.2.86 13.2.86 13.2.86 13.2.86"},
    {"13.3.1",
     "13.3.29 13.6.0.2 12.3.0.29 10.4.3.29 12.2.6.9 12.8.2.51 13.3.33 13.3.33 13.3.75 13.3.73"},
    {"13.4.3",
     "13.4.92 13.8.0.4 12.4.0.43 10.4.4.72 12.3.5.3 12.8.6.72 13.4.92 13.4.92 13.4.92 13.4.92"},
    {"13.5.1",
     "13.5.76 13.11.0.59 12.5.0.65 10.4.5.76 12.4.2.4 12.9.8.2 13.5.79 13.5.79 13.5.76 13.5.79"},
};

// Older releases have no whole set of wheels, and conda-forge has none before this.
const Version k_first_on_pypi{11, 8};
const Version k_first_on_conda{9, 2};

std::string cudnn_range(const Pin& pin)
{
  if (!pin.cudnn || !pin.cudnn_root.empty()) {
    return {};
  }
  const bool has_floor = pin.least_cudnn.size() >= 2 && pin.cudnn->admits_some(pin.least_cudnn);
  return pin.cudnn->for_installer()
         + (has_floor && !pin.needs_cudnn ? ",>=" + pin.least_cudnn.text() : "");
}

// The three-number version that the pin insists on, if it does.
Version exact_version(const Pin& pin, const Version& release)
{
  for (const Version& bound : pin.cuda ? pin.cuda->bounds() : std::vector<Version>()) {
    if (bound.size() >= 3 && bound.starts_with(release) && pin.cuda->admits(bound)
        && !pin.cuda->admits({release[0], release[1], 999})) {
      return bound;
    }
  }
  return {};
}

Strings wheels_for(const Pin& pin, const Version& release)
{
  const int major = release[0];
  const Version exact = exact_version(pin, release);
  const Strings columns = words(k_wheel_columns);
  Strings wheels;
  for (const WheelSet& set : k_wheel_sets) {
    const Strings versions = words(set.versions);
    const Version update = Version::parse(set.release);
    if (!update.starts_with(release)
        || (exact && exact != update && exact != Version::parse(versions[0]))) {
      continue;
    }
    for (size_t column = 0; column < columns.size(); ++column) {
      if (versions[column] != "-") {
        wheels.push_back(wheel_name(columns[column], major) + "==" + versions[column]);
      }
    }
    if (major >= 13) {
      wheels.push_back("nvidia-nvvm==" + versions.back()); // libdevice
    }
  }
  if (wheels.empty()) {
    Strings extras = major >= 13 ? Strings{"nvcc", "nvvm"} : Strings{"nvcc"};
    for (const Component& component : components()) {
      append(extras, component.is_core ? words(component.extra) : Strings());
    }
    // An update is numbered from 0, and a runtime's build from well above that.
    const bool names_update = exact && exact[2] < 10;
    wheels = {sformat("cuda-toolkit[{}]=={}.*", join(extras, ","),
                      (names_update ? exact : release).text()),
              sformat("{}=={}.*", wheel_name("nvjitlink", major), release.text()),
              sformat("{}=={}.*", wheel_name("cuda-runtime", major),
                      (exact && !names_update ? exact : release).text())};
  }
  return wheels;
}

Strings conda_packages_for(const Pin& pin, const Version& release)
{
  const Version exact = exact_version(pin, release);
  const std::string series = "=" + release.text();
  if (release[0] < 12) {
    return {"cudatoolkit" + series};
  }
  // cuda-version holds the mathematical libraries to one release, but not nvJitLink or the tools.
  Strings packages{"cuda-version" + series, "cuda-nvcc-tools" + series};
  if (exact) {
    packages.push_back((exact[2] < 10 ? "cuda-libraries=" : "cuda-cudart=") + exact.text());
  }
  for (const Component& component : components()) {
    const bool follows_toolkit =
        component.conda.starts_with("cuda-") || component.conda == "libnvjitlink";
    if (component.is_core && component.conda != "cudnn") {
      packages.push_back(std::string(component.conda) + (follows_toolkit ? series : ""));
    }
  }
  return packages;
}

} // namespace

std::vector<Version> releases_for(const Pin& pin, Package::Source source)
{
  std::vector<Version> candidates;
  for (const Release& release : releases()) {
    candidates.push_back(release.version());
  }
  for (const WheelSet& set : k_wheel_sets) {
    candidates.push_back(Version::parse(set.release).first(2));
  }
  // A release newer than these tables is for the installer to know.
  const Version newest_known = candidates.back();
  for (const Version& bound : pin.cuda ? pin.cuda->bounds() : std::vector<Version>()) {
    if (newest_known < bound) {
      candidates.push_back({bound[0], bound[1]});
    }
  }
  std::erase_if(candidates, [&](const Version& release) {
    const auto is_absent = [&](const std::string& name) {
      const std::string own = soname_in(library_stem(name), release);
      return !own.empty() && version_suffix(name) && !is_private_copy(name) && own != name;
    };
    return release < (source == Package::Source::pypi ? k_first_on_pypi : k_first_on_conda)
           || (pin.cuda && !pin.cuda->admits_some(release))
           || std::any_of(pin.needed.begin(), pin.needed.end(), is_absent);
  });
  const auto rank = [&](const Version& release) {
    const bool runs = !pin.driver || (pin.driver >= driver_floor(release));
    const bool runs_in_full = !pin.driver || cuda_of_driver(pin.driver) >= release;
    return std::tuple(pin.preferred_cuda.size() >= 2 && release == pin.preferred_cuda.first(2),
                      runs, runs_in_full, release[0], release[1]);
  };
  std::sort(candidates.begin(), candidates.end(),
            [&](const Version& a, const Version& b) { return rank(b) < rank(a); });
  return candidates;
}

Recipe recipe_for(const Pin& pin, const Version& release, Package::Source source)
{
  Recipe recipe{.cuda = release};
  const std::string cudnn = cudnn_range(pin);
  if (source == Package::Source::pypi) {
    recipe.wheels = wheels_for(pin, release);
    recipe.resolves_wheels = recipe.wheels[0].starts_with("cuda-toolkit");
    if (!cudnn.empty()) {
      recipe.wheels.push_back(wheel_name("cudnn", release[0]) + cudnn);
    }
    return recipe;
  }
  recipe.conda = conda_packages_for(pin, release);
  if (!cudnn.empty()) {
    recipe.conda.push_back("cudnn " + replace_all(cudnn, "==", ""));
    if (release[0] == 11) {
      recipe.conda.push_back("cuda-version=" + release.text());
    }
  }
  // conda-forge has no ptxas before CUDA 12. The last of CUDA 11 compiles for all of that major.
  if (release[0] == 11) {
    recipe.wheels = {
        sformat("{}=={}", wheel_name("cuda-nvcc", 11), words(k_wheel_sets[0].versions).back())};
  }
  return recipe;
}

std::optional<Recipe> recipe_for(const LockEntry& entry)
{
  Recipe recipe{.cuda = Version::parse(entry.cuda).first(2)};
  for (const Package& package : entry.packages) {
    if (package.source == Package::Source::pypi) {
      recipe.wheels.push_back(package.name + "==" + package.version);
    } else {
      recipe.conda.push_back(sformat("{}=={}={}", package.name, package.version, package.build));
    }
  }
  // The libraries of a toolkit that no package manager installed are the wheels of their versions.
  for (const auto& [soname, library] : entry.libraries) {
    const Component* component = component_of(soname);
    if (!component || !component->is_core || !library.package.empty()
        || stem_of(soname) != component->prefix) {
      continue;
    }
    if (recipe.cuda < k_first_on_pypi) {
      return std::nullopt;
    }
    const Version version = Version::parse(library.version);
    const bool is_its_own =
        version.size() >= 3 && version[0] < 1000; // CUPTI's file is named by year
    if (is_its_own) {
      append_unique(recipe.wheels, sformat("{}=={}.*", wheel_name(component->wheel, recipe.cuda[0]),
                                           library.version));
      continue;
    }
    for (const std::string& wheel : wheels_for({}, recipe.cuda)) {
      if (wheel.starts_with(wheel_name(component->wheel, recipe.cuda[0]) + "==")) {
        append_unique(recipe.wheels, wheel);
      }
    }
  }
  return recipe;
}

} // namespace cuenv
