#include "plan/select.hpp"

#include "host/process.hpp"
#include "plan/demand.hpp"
#include "toolchain/compiler.hpp"

namespace cuenv {
namespace {

bool is_compiled(const Target& target)
{
  return target.is(Command::Kind::native) || target.is(Command::Kind::library);
}

// A script or a launcher is served by the project's Python environment, which it may activate.
Demand demand_with_project(Host& host, const Intent& intent, Demand own)
{
  if (intent.target.is_python_of_script) {
    return own;
  }
  const std::string python = project_python(host, intent);
  const std::optional<Python>& on_path = intent.target.python;
  if (on_path && host.absolute_path(python) == on_path->executable) {
    return own;
  }
  Demand of_project =
      demand_of(host, python_environment(host, python, intent.environment), intent.profile);
  const bool says_more =
      of_project.pin.wants_cuda() && (!of_project.pin.needed.empty() || own.pin.needed.empty());
  return says_more ? of_project : own;
}

// A compiled program takes the libraries of the project's Python only as a last resort, unless the
// profile names that Python.
void add_project_libraries(Host& host, const Intent& intent, SearchPlaces& places)
{
  const auto roots = [profile = intent.profile, environment = intent.environment,
                      directory = intent.project ? intent.project->directory : ""](Host& world) {
    const std::string python = default_python(world, profile, directory, environment);
    return python.empty() ? Strings() : library_roots_of(world, python, environment);
  };
  if (intent.profile.python.empty()) {
    places.unused_python_roots = roots;
  } else {
    append(places.own_roots, roots(host));
  }
}

// A command that needs less than was locked still gets the locked toolchain, whole.
void apply_lock(const Intent& intent, const LockEntry& entry, Pin& pin)
{
  pin.locked = entry;
  if (!pin.cuda && !intent.profile.pins_cuda()
      && !intent.target.is(Command::Kind::package_manager)) {
    pin.cuda = VersionSpec::starting_with(Version::parse(entry.cuda).first(1));
  }
  if (const Version cudnn = Version::parse(entry.cudnn); cudnn && !pin.wants_cudnn()) {
    pin.cudnn = VersionSpec::starting_with(cudnn.first(1));
  }
}

// For the toolchain's nvcc, or for the one on PATH where nothing asks for a toolchain.
void choose_host_compiler(Host& host, const Intent& intent, Selection& selection)
{
  const Environment& environment = intent.target.environment;
  const Strings arguments = intent.build ? intent.build->nvcc_arguments : Strings();
  if (std::optional<Toolchain>& toolchain = selection.toolchain;
      toolchain && toolchain->can_compile) {
    const Tools& tools = toolchain->tools;
    selection.host_compilers = find_host_compilers(
        host, tools.programs.at("nvcc"), tools.include_directories, arguments, environment);
    toolchain->host_compiler = selection.host_compilers->substitute;
  } else if (intent.build && !selection.pin.wants_cuda()) {
    const std::string nvcc =
        intent.build->nvcc.empty() ? find_program(host, "nvcc", environment) : intent.build->nvcc;
    if (!nvcc.empty()) {
      const std::string root = dir_name(dir_name(behind_wrappers(host, nvcc)));
      Strings includes = host.glob(root, "targets/*/include");
      includes.push_back(root + "/include");
      selection.host_compilers = find_host_compilers(host, nvcc, includes, arguments, environment);
    }
  }
}

Selection select_libraries(Host& host, const Intent& intent)
{
  const Target& target = intent.target;
  if (intent.is_ambient) {
    return {.places = {intent.environment,
                       target.python ? target.python->library_roots(host) : Strings()}};
  }
  Demand demand = demand_of(host, target, intent.profile);
  // What a compiler makes is for the project's Python, if that has a framework.
  const bool builds_for_project =
      intent.profile.compiler && demand.pin.needed.empty() && is_compiled(target);
  if (target.is(Command::Kind::opaque) || target.is(Command::Kind::package_manager)
      || builds_for_project) {
    demand = demand_with_project(host, intent, std::move(demand));
  }
  Pin& pin = demand.pin;
  pin.is_for_building = intent.profile.compiler || intent.build;
  SearchPlaces places{intent.environment, std::move(demand.own_roots)};
  if (is_compiled(target) && (pin.wants_cuda() || intent.lock.entry)) {
    add_project_libraries(host, intent, places);
  }
  if (intent.lock.entry) {
    apply_lock(intent, *intent.lock.entry, pin);
  }
  if (pin.wants_cuda()) {
    pin.driver = machine_for(host, intent, intent.environment).driver_version();
  }
  return select_toolchain(host, std::move(pin), std::move(places));
}

} // namespace

Selection select(Host& host, const Intent& intent)
{
  Selection selection = select_libraries(host, intent);
  choose_host_compiler(host, intent, selection);
  return selection;
}

} // namespace cuenv
