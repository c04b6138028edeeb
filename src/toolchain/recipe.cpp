#include "toolchain/recipe.hpp"

#include "catalog/compiler.hpp"
#include "catalog/gpus.hpp"
#include "catalog/libraries.hpp"
#include "catalog/releases.hpp"
#include "elf/elf_file.hpp"
#include "util/format.hpp"

#include <elf.h>

namespace cuenv {
namespace {

// The versions that the pin's clauses name.
std::vector<Version> bounds_of(const Pin& pin)
{
  return pin.cuda ? pin.cuda->bounds() : std::vector<Version>();
}

// The last cuDNN for the GPU, where the pin admits both that and later ones.
Version last_cudnn_within(const Pin& pin)
{
  const GpuFamily* family = family_of(pin.capability);
  const Version last = family ? family->last_cudnn : Version();
  return last && last >= pin.least_cudnn.first(2) && pin.cudnn->admits_some(last)
                 && pin.cudnn->admits_some({last[0], last[1] + 1})
             ? last
             : Version();
}

std::string cudnn_range(const Pin& pin)
{
  if (!pin.cudnn || !pin.cudnn_root.empty()) {
    return {};
  }
  const bool has_floor = pin.least_cudnn.size() >= 2 && pin.cudnn->admits_some(pin.least_cudnn);
  const Version last = last_cudnn_within(pin);
  return pin.cudnn->for_installer()
         + (has_floor && !pin.needs_cudnn ? ",>=" + pin.least_cudnn.text() : "")
         + (last ? sformat(",<{}.{}", last[0], last[1] + 1) : "");
}

// The three-number version that the pin insists on, if it does.
Version exact_version(const Pin& pin, const Version& release)
{
  for (const Version& bound : bounds_of(pin)) {
    if (bound.size() >= 3 && bound.starts_with(release) && pin.cuda->admits(bound)
        && !pin.cuda->admits({release[0], release[1], 999})) {
      return bound;
    }
  }
  return {};
}

// A toolchain has CUDA's core, and the other components only where the job asks for one.
bool is_wanted(const Component& component, const Pin& pin)
{
  return component.is_core || find_by(pin.needed, component_of, &component);
}

Strings wheels_for(const Pin& pin, const Version& release)
{
  const int major = release[0];
  const Version exact = exact_version(pin, release);
  Strings wheels;
  const Release* known = release_of(release);
  if (known && !known->wheels.empty()
      && (!exact || exact == known->update
          || exact == Version::parse(known->wheels.at("cuda-runtime")))) {
    for (const auto& [name, version] : known->wheels) {
      wheels.push_back(wheel_name(name, major) + "==" + version);
    }
    for (const Component& component : components()) {
      // These are numbered as the release is, or by their own library's version.
      if (!component.is_core && is_wanted(component, pin)
          && !known->wheels.contains(component.wheel)) {
        wheels.push_back(
            wheel_name(component.wheel, major)
            + (component.conda.starts_with("cuda-") ? sformat("=={}.*", release.text()) : ""));
      }
    }
    if (major >= 13) {
      wheels.push_back("nvidia-nvvm==" + known->wheels.at("cuda-nvcc")); // libdevice
    }
  } else {
    Strings extras = major >= 13 ? Strings{"nvcc", "nvvm"} : Strings{"nvcc"};
    for (const Component& component : components()) {
      if (is_wanted(component, pin) && !component.extra.empty()) {
        extras.push_back(component.extra);
      }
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
    if (is_wanted(component, pin) && component.conda != "cudnn") {
      packages.push_back(component.conda + (follows_toolkit ? series : ""));
    }
  }
  return packages;
}

// The nvcc that the lock asks for, if it is of this release.
Version locked_nvcc(const Pin& pin, const Version& release)
{
  const Version nvcc = pin.locked && pin.locked->compiler
                           ? Version::parse(pin.locked->compiler->version)
                           : Version();
  return nvcc.starts_with(release) ? nvcc : Version();
}

// The cuda-toolkit wheel knows which of the compiler's wheels go together. It is held to the
// runtime and the nvcc that are asked for beside it.
void add_compiler_wheels(const Pin& pin, Recipe& recipe)
{
  Strings extras{"cudart"};
  for (const auto& wheel : compiler_catalog().wheels) {
    extras.push_back(wheel.first);
  }
  recipe.wheels.push_back(sformat("cuda-toolkit[{}]=={}.*", join(extras, ","), recipe.cuda.text()));
  if (const Version nvcc = locked_nvcc(pin, recipe.cuda)) {
    recipe.wheels.push_back(sformat("{}=={}", compiler_catalog().wheels.at("nvcc"), nvcc.text()));
  }
  recipe.resolves_wheels = true;
}

void add_compiler_packages(const Pin& pin, Recipe& recipe)
{
  const Version nvcc = locked_nvcc(pin, recipe.cuda);
  for (const std::string& name : compiler_catalog().conda_packages) {
    recipe.conda.push_back(name + "=" + (nvcc && has(name, "nvcc") ? nvcc : recipe.cuda).text());
  }
  for (const auto& [name, since] : compiler_catalog().later_conda_packages) {
    if (recipe.cuda >= since) {
      recipe.conda.push_back(name + "=" + recipe.cuda.text());
    }
  }
  append(recipe.conda, compiler_catalog().conda_libraries);
}

std::string word_for(const Package& package)
{
  return package.source == Package::Source::pypi
             ? package.name + "==" + package.version
             : sformat("{}=={}={}", package.name, package.version, package.build);
}

Version first_release(const Pin& pin, Package::Source source)
{
  if (source == Package::Source::pypi) {
    return pin.needs_compiler ? compiler_catalog().first_on_pypi : first_on_pypi();
  }
  return pin.needs_compiler ? compiler_catalog().first_on_conda_forge : first_on_conda_forge();
}

} // namespace

std::vector<Version> releases_for(const Pin& pin, Package::Source source)
{
  std::vector<Version> candidates = mapped(releases(), &Release::cuda);

  // A release newer than the catalog is for the installer to know.
  const Version newest_known = candidates.back();
  for (const Version& bound : bounds_of(pin)) {
    if (newest_known < bound) {
      candidates.push_back({bound[0], bound[1]});
    }
  }
  std::erase_if(candidates, [&](const Version& release) {
    const auto is_absent = [&](const std::string& name) {
      const std::string own = soname_in(library_stem(name), release);
      return !own.empty() && version_suffix(name) && !is_private_copy(name) && own != name;
    };
    return release < first_release(pin, source) || (pin.cuda && !pin.cuda->admits_some(release))
           || std::ranges::any_of(pin.needed, is_absent);
  });
  const auto rank = [&](const Version& release) {
    const bool runs = (!pin.driver || is_driver_at_least(pin.driver, driver_floor(release)))
                      && (pin.capability == 0 || pin.capability >= oldest_capability(release));
    const bool knows_gpu = pin.capability <= newest_capability(release);
    const bool runs_in_full = !pin.driver || cuda_of_driver(pin.driver) >= release;
    const bool builds_all = std::ranges::all_of(
        pin.architectures, [&](int capability) { return builds_for(release, capability); });
    return std::tuple(pin.preferred_cuda.size() >= 2 && release == pin.preferred_cuda.first(2),
                      builds_all, runs, knows_gpu, runs_in_full, release[0], release[1]);
  };
  std::ranges::sort(candidates,
                    [&](const Version& a, const Version& b) { return rank(b) < rank(a); });
  return candidates;
}

Recipe recipe_for(const Pin& pin, const Version& release, Package::Source source)
{
  Recipe recipe{.cuda = release, .has_compiler = pin.needs_compiler};
  const std::string cudnn = cudnn_range(pin);
  if (source == Package::Source::pypi) {
    recipe.wheels = wheels_for(pin, release);
    recipe.resolves_wheels = recipe.wheels[0].starts_with("cuda-toolkit");
    if (!cudnn.empty()) {
      recipe.wheels.push_back(wheel_name("cudnn", release[0]) + cudnn);
    }
    if (pin.needs_compiler) {
      add_compiler_wheels(pin, recipe);
    }
    return recipe;
  }
  recipe.conda = conda_packages_for(pin, release);
  if (pin.needs_compiler) {
    add_compiler_packages(pin, recipe);
  }
  if (!cudnn.empty()) {
    recipe.conda.push_back("cudnn " + replace_all(cudnn, "==", ""));
    if (release[0] == 11) {
      recipe.conda.push_back("cuda-version=" + release.text());
    }
  }
  // conda-forge has no ptxas before CUDA 12. The last of CUDA 11 compiles for all of that major.
  if (release[0] == 11) {
    recipe.wheels = {sformat("{}=={}", wheel_name("cuda-nvcc", 11),
                             release_of({11, 8})->wheels.at("cuda-nvcc"))};
  }
  return recipe;
}

std::optional<Recipe> recipe_for(const LockEntry& entry)
{
  Recipe recipe{.cuda = Version::parse(entry.cuda).first(2)};
  for (const Package& package : entry.packages) {
    (package.source == Package::Source::pypi ? recipe.wheels : recipe.conda)
        .push_back(word_for(package));
  }
  // The libraries of a toolkit that no package manager installed are the wheels of their versions.
  for (const auto& [soname, library] : entry.libraries) {
    const Component* component = component_of(soname);
    if (!component || !component->is_core || !library.package.empty()
        || stem_of(soname) != component->prefix) {
      continue;
    }
    if (recipe.cuda < first_on_pypi()) {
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

void add_compiler(const LockedCompiler& compiler, Recipe& recipe)
{
  if (compiler.packages.empty()) {
    return;
  }
  const bool are_wheels = compiler.packages[0].source == Package::Source::pypi;
  Strings& words = are_wheels ? recipe.wheels : recipe.conda;
  const auto clashes = [&](const Package& package) {
    return std::ranges::any_of(words, [&](const std::string& word) {
      return before(word, "=") == package.name && word != word_for(package);
    });
  };
  if (!(are_wheels ? recipe.conda : recipe.wheels).empty()
      || std::ranges::any_of(compiler.packages, clashes)) {
    return;
  }
  for (const Package& package : compiler.packages) {
    append_unique(words, word_for(package));
  }
  recipe.has_compiler = true;
}

Recipe recipe_for_host_compiler(int newest, const Version& glibc)
{
  const char* platform = host_machine() == EM_X86_64 ? "linux-64" : "linux-aarch64";
  return {
      .conda = {sformat("gxx_impl_{}{}", platform, newest == 0 ? "" : sformat(" <{}", newest + 1)),
                sformat("sysroot_{}{}", platform, glibc ? " <=" + glibc.first(2).text() : "")}};
}

std::string ways_to_old_compiler(const std::string& release)
{
  return sformat("load a module with the toolkit of {}, or install NVIDIA's runfile for it in your "
                 "home with --toolkit --toolkitpath=DIR and set CUDA_HOME to DIR; from CUDA {} on, "
                 "`cuenv install` fetches an nvcc",
                 release, compiler_catalog().first_on_conda_forge.text());
}

} // namespace cuenv
