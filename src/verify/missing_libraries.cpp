// missing-library

#include "toolchain/libraries.hpp"
#include "toolchain/releases.hpp"
#include "util/format.hpp"
#include "verify/rules.hpp"
#include "verify/wording.hpp"

#include <algorithm>

namespace cuenv {
namespace {

// Names that one file misses for one reason.
struct Lack {
  Strings names;
  std::string needed_by;
  Role role;
  Severity severity;
};

Strings copies_on_disk(const Facts& facts, const std::string& name)
{
  Strings places = words(facts.inherited.text("LD_LIBRARY_PATH"), ":;");
  for (const Installation* installation :
       is_cuda_library(name) ? facts.discovery->all() : std::vector<const Installation*>()) {
    for (const auto& library : installation->libraries) {
      append_unique(places, dir_name(library.second));
    }
  }
  if (const std::optional<Python>& python = facts.target.python) {
    places.push_back(python->prefix + "/lib");
    for (const std::string& entry : python->path) {
      append(places, glob(entry, "nvidia/*/lib"));
    }
  }
  Strings copies;
  for (const std::string& place : places) {
    const std::string path = path_join(place, base_name(name));
    const auto is_same = [&](const std::string& copy) { return is_same_file(copy, path); };
    if (is_file(path) && base_name(place) != "stubs"
        && std::none_of(copies.begin(), copies.end(), is_same)) {
      copies.push_back(path);
    }
  }
  return copies;
}

std::string fix_for_pinned(const Facts& facts, const std::string& name, const Strings& copies)
{
  const Toolchain* toolchain = facts.toolchain();
  const Version implied = cuda_of_soname(name);
  if (toolchain && implied && !toolchain->cuda->version.starts_with(implied)) {
    return sformat(
        "{} belongs to CUDA {}: use a profile with cuda = \"{}\", or a build for CUDA {}", name,
        implied.text(), implied.text(), toolchain->cuda->version.first(2).text());
  }
  if (toolchain && !toolchain->library(name).empty()) {
    return "the toolchain has it, but the command sets LD_LIBRARY_PATH anew: put its entries in "
           "library_path instead";
  }
  if (facts.is_ambient) {
    return copies.empty() ? "run `cuenv install`, then start the command with `cuenv run`"
                          : "start the command with `cuenv run`, which puts it on the search path";
  }
  const Installation* part = nullptr;
  if (toolchain) {
    part = is_cudnn(name) && toolchain->cudnn ? toolchain->cudnn : toolchain->cuda;
  }
  if (const Component* component = component_of(name);
      component && part && part->layout == Installation::Layout::wheels
      && part->source == Source::environment) {
    const Package* installed = part->package_of(name);
    const std::string wheel = wheel_name(component->wheel, toolchain->cuda->version[0]);
    const std::string series = is_cudnn(name) ? sformat("=={}.*", version_suffix(name)[0]) : "";
    return sformat("run `{}`", pip_command(facts, "install",
                                           installed ? Strings{"--force-reinstall", "--no-deps",
                                                               wheel + "==" + installed->version}
                                                     : Strings{wheel + series}));
  }
  return sformat("run `{}` for a complete toolchain", install_command(facts));
}

std::string fix_for(const Facts& facts, const Lack& lack, const Strings& copies)
{
  const std::string name = base_name(lack.names[0]);
  if (is_pinned(name)) {
    return fix_for_pinned(facts, name, copies);
  }
  if (kind_of(name) == LibraryKind::driver) {
    return "it comes with the NVIDIA driver: use a machine that has one, or start the container "
           "with `--gpus all`";
  }
  if (!copies.empty()) {
    return sformat("add library_path = [{}] to the profile", toml_string(dir_name(copies[0])));
  }
  return has(lack.names[0], "/")
             ? how_to_reinstall(facts, lack.names[0])
             : sformat("install the package that provides {}, or add its directory to library_path",
                       name);
}

Finding describe(const Facts& facts, const Lack& lack)
{
  const bool is_one = lack.names.size() == 1;
  std::string message = sformat("{} needs {}, which {} not found", lack.needed_by,
                                join(lack.names, ", "), is_one ? "is" : "are");
  if (lack.role.framework && lack.role.framework->falls_back_to_cpu
      && is_cuda_library(lack.names[0])) {
    message += sformat("; {} would go on without the GPU", lack.role.framework->title);
  }
  const Strings copies = copies_on_disk(facts, lack.names[0]);
  if (!copies.empty()) {
    message += sformat("\n{} is on this disk, off the search path: {}", base_name(lack.names[0]),
                       summarize(copies, 3));
  }
  return {Code::missing_library, lack.severity, message, fix_for(facts, lack, copies)};
}

} // namespace

void check_missing_libraries(const Facts& facts, Findings& findings)
{
  std::vector<Lack> lacks;
  std::map<std::string, Severity> reported;
  for (const Simulation& simulation : facts.simulations) {
    for (const Request* request : simulation.requests()) {
      const Role& role = simulation.role_of(*request);
      // Only a program that cannot even start without the driver is this rule's business.
      const bool is_left_to_probe =
          request->load > 0 && role.framework && kind_of(request->name) == LibraryKind::driver;
      if (request->object != k_no_index || !request->bad_file.empty() || is_left_to_probe) {
        continue;
      }
      const bool is_preload = request->via == Via::preload;
      const Severity severity = is_preload ? Severity::warning : facts.severity_of(role);
      Severity& worst = reported[request->name];
      if (severity <= worst) {
        continue;
      }
      worst = severity;
      const std::string needed_by = is_preload ? "LD_PRELOAD" : simulation.requester_of(*request);
      if (!lacks.empty() && lacks.back().needed_by == needed_by && lacks.back().severity == severity
          && is_pinned(request->name) && is_pinned(lacks.back().names[0])) {
        lacks.back().names.push_back(request->name);
      } else {
        lacks.push_back({{request->name}, needed_by, role, severity});
      }
    }
  }
  for (const Lack& lack : lacks) {
    findings.push_back(describe(facts, lack));
  }
}

} // namespace cuenv
