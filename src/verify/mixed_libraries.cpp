// mixed-libraries

#include "toolchain/libraries.hpp"
#include "toolchain/releases.hpp"
#include "util/format.hpp"
#include "verify/rules.hpp"
#include "verify/wording.hpp"

namespace cuenv {
namespace {

// Of two files that do not belong together, the one that the search path put there.
const Object& intruder(const Simulation& simulation, const Object& first, const Object& second)
{
  const auto is_from_path = [&](const Object& object) {
    const Via via = simulation.process.requests()[object.request].via;
    return via == Via::library_path || via == Via::preload;
  };
  return is_from_path(first) && !is_from_path(second) ? first : second;
}

void check_families(const Facts& facts, const Simulation& simulation, Findings& findings)
{
  std::map<std::pair<const Component*, int>, const Object*> firsts;
  for (const Object* object : simulation.objects()) {
    const std::string& soname = object->file->soname;
    const Component* component = component_of(soname);
    if (!component || is_private_copy(object->path)) {
      continue;
    }
    const auto [entry, is_first] =
        firsts.try_emplace({component, version_suffix(soname)[0]}, object);
    const Object* first = entry->second;
    if (is_first || !first || !are_from_two_releases(first->real_path, object->real_path)) {
      continue;
    }
    entry->second = nullptr; // once for each family
    const bool is_one_place = dir_name(first->real_path) == dir_name(object->real_path);
    findings.push_back(
        {Code::mixed_libraries, facts.cap_of(simulation.role_of(*object)),
         sformat("{} would come from two releases: {}, {}, and {}, {}", component->title,
                 first->real_path, route_of(simulation, *first), object->real_path,
                 route_of(simulation, *object)),
         is_one_place ? how_to_reinstall(facts, object->path)
                      : how_to_avoid(facts, simulation, intruder(simulation, *first, *object))});
  }
}

std::string fix_for_cudnn(const Facts& facts, const Simulation& simulation, const Object& object,
                          const Version& cuda)
{
  const Toolchain* toolchain = facts.toolchain();
  const bool has_wheels = toolchain && toolchain->cuda->source == Source::environment
                          && toolchain->cuda->layout == Installation::Layout::wheels;
  if (!has_wheels && !has(object.real_path, "/nvidia/cudnn/")) {
    return how_to_avoid(facts, simulation, object);
  }
  const std::string wheel =
      sformat("{}=={}.*", wheel_name("cudnn", cuda[0]), version_suffix(object.file->soname)[0]);
  return sformat("run `{}`",
                 pip_command(facts, "install", {"--force-reinstall", "--no-deps", wheel}));
}

void check_cudnn_major(const Facts& facts, const Simulation& simulation, Findings& findings)
{
  Version loaded;
  for (const Object* object : simulation.objects()) {
    loaded = loaded ? loaded : cuda_of_soname(object->file->soname);
  }
  for (const Object* object : simulation.objects()) {
    if (!is_one_of(library_stem(object->file->soname), {"libcudnn_ops_infer", "libcudnn_adv"})) {
      continue;
    }
    const Version built_for = cuda_of_cudnn(object->real_path);
    const Role& first = simulation.role_of(*object);
    for (const Request* request : simulation.requests()) {
      const Role& role = simulation.role_of(*request);
      const Version cuda = role.framework && role.framework->cuda ? role.framework->cuda : loaded;
      if (!is_cudnn(request->name) || request->object == k_no_index || !cuda || !built_for
          || cuda[0] == built_for[0]
          || version_suffix(request->name)[0] != version_suffix(object->file->soname)[0]
          || role.need == Need::optional) {
        continue;
      }
      // A second framework gets a cuDNN that has its own CUDA beside it, which may well work.
      findings.push_back(
          {Code::mixed_libraries,
           role.framework == first.framework ? facts.cap_of(role) : Severity::warning,
           sformat("{} is a cuDNN for CUDA {}, loaded {}, and {} runs on CUDA {}",
                   object->real_path, built_for[0], route_of(simulation, *object),
                   role.framework ? role.framework->title : "the program", cuda[0]),
           role.framework == first.framework
               ? fix_for_cudnn(facts, simulation, *object, cuda)
               : "use builds of both frameworks for one CUDA major, or two processes"});
    }
  }
}

} // namespace

void check_mixed_libraries(const Facts& facts, Findings& findings)
{
  for (const Simulation& simulation : facts.simulations) {
    check_families(facts, simulation, findings);
    check_cudnn_major(facts, simulation, findings);
  }
}

} // namespace cuenv
