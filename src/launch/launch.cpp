#include "launch/launch.hpp"

#include "launch/environment.hpp"
#include "launch/guard.hpp"
#include "launch/pin.hpp"
#include "launch/reach.hpp"
#include "launch/simulation.hpp"
#include "profile/catalog.hpp"
#include "profile/trust.hpp"
#include "protocol/guard.hpp"
#include "protocol/probe.hpp"
#include "shell/diff.hpp"
#include "toolchain/libraries.hpp"
#include "util/error.hpp"
#include "util/format.hpp"
#include "verify/rules.hpp"

#include <algorithm>

namespace cuenv {
namespace {

struct DriverLookup {
  std::string path;                   // real; empty if there is none
  std::optional<std::string> failure; // why no dlopen of it can succeed
};

// What a dlopen of the driver would find, by the machine's own loader.
DriverLookup look_for_driver(Host& host, const Environment& environment)
{
  const LoaderSystem& system = LoaderSystem::native(host);
  if (!system.is_glibc) {
    return {};
  }
  Process process(host, system.interpreter, environment, {.checks_symbols = false});
  const Request& request =
      process.requests()[process.loads()[process.dlopen("libcuda.so.1", 0)].root];
  if (request.object != k_no_index) {
    return {process.objects()[request.object].real_path};
  }
  return {request.bad_file, request.problem};
}

// The soname of the toolchain's library of this stem; empty if it has none.
std::string soname_of(Host& host, const Installation* part, std::string_view stem)
{
  for (const auto& [name, path] : part ? part->libraries : FileMap()) {
    if (stem_of(name) == stem) {
      const std::string& soname = ElfFile::open(host, path)->soname;
      return stem_of(soname) == stem ? soname : name;
    }
  }
  return {};
}

} // namespace

Launch::Launch(Host& host, LaunchRequest request) : m_host(host), m_request(std::move(request))
{
  m_facts.host = &host;
  m_facts.inherited = host.environment();
  read_profile();
  m_facts.machine = Machine::read(m_host);
  m_environment = with_profile(m_host, m_facts.inherited.as_base(), m_facts.profile);
  // The toolkit's programs are not on PATH until there is a toolchain.
  const bool is_tool = !m_request.command.empty() && contains(tool_names(), m_request.command[0]);
  m_facts.target = is_tool ? Target{.command = Command(), .environment = m_environment}
                           : target_in(m_environment);

  const Profile& profile = m_facts.profile;
  m_facts.lacks_python = !profile.python.empty()
                         && interpreter_in(m_host, python_prefix(m_host, profile)).empty()
                         && !m_host.is_file(profile.python);
  // A repair may be what creates the environment, but pip would install into some other one.
  const Strings& command = m_request.command;
  const bool may_create_it =
      m_facts.target.is(Command::Kind::repair)
      && (command[0] == "uv"
          || std::none_of(command.begin(), command.end(), [](const std::string& word) {
               return base_name(word).starts_with("pip");
             }));
  if (m_facts.lacks_python && !may_create_it && !m_request.may_lack_python) {
    const Finding finding = missing_python(profile);
    throw bad_input(finding.message, finding.fix.text());
  }
  select();
}

void Launch::read_profile()
{
  m_facts.is_ambient = m_request.is_ambient;
  if (m_request.is_ambient) {
    return;
  }
  m_facts.inherited = undo_changes(m_host.environment());
  if (m_request.finds_project) {
    m_request.project = Project::find(m_host);
  }
  if (m_request.project) {
    refuse_strangers(m_host, *m_request.project);
  }
  Profile& profile = m_facts.profile;
  profile = Catalog(m_host, m_request.project).resolve(m_request.profile, m_facts.inherited);
  profile.gpu = m_request.gpu.value_or(profile.gpu);
  profile.isolation = m_request.isolation.value_or(profile.isolation);

  const ProjectFile* file = m_request.project ? m_request.project->file(k_lock_file) : nullptr;
  if (file && !m_request.ignores_lock) {
    const Lock lock = Lock::parse(file->content, file->path);
    m_facts.lock_path = file->path;
    m_facts.is_lock_expected =
        contains(profile.files, path_join(m_request.project->directory, k_project_file));
    if (const LockEntry* entry = lock.find(profile.name)) {
      m_facts.locked = *entry;
    }
  }
}

Target Launch::target_in(const Environment& environment) const
{
  const std::string python =
      m_request.command.empty() ? default_python(m_host, m_facts.profile,
                                                 project() ? project()->directory : "", environment)
                                : "";
  return find_target(m_host, {m_request.command, m_request.libraries, python}, environment);
}

void Launch::select()
{
  const Profile& profile = m_facts.profile;
  const Target& target = m_facts.target;
  Demand demand = m_request.is_ambient ? Demand() : demand_of(m_host, target, profile);
  Strings bystanders;
  const bool names_no_python =
      target.command && !target.is(Command::Kind::python) && !m_request.is_ambient;
  const bool is_self_reliant =
      target.is(Command::Kind::native) || target.is(Command::Kind::library);
  if (names_no_python && (!is_self_reliant || demand.pin.wants_cuda() || m_facts.locked)) {
    // A script is served by the project's Python environment. A program is, only as a last resort.
    const std::string python =
        default_python(m_host, profile, project() ? project()->directory : "", m_environment);
    if (is_self_reliant && !python.empty()) {
      append(profile.python.empty() ? bystanders : demand.own_roots,
             Python::at(m_host, python, {.skips_first_entry = true}, m_environment,
                        m_host.working_directory())
                 .library_roots(m_host));
    } else if (!is_self_reliant
               && (!target.python || m_host.absolute_path(python) != target.python->executable)) {
      Demand of_project = demand_of(
          m_host, find_target(m_host, {.default_python = python}, m_environment), profile);
      if (of_project.pin.wants_cuda()
          && (!of_project.pin.needed.empty() || demand.pin.needed.empty())) {
        demand = std::move(of_project);
      }
    }
  }
  if (m_request.is_ambient && target.python) {
    demand.own_roots = target.python->library_roots(m_host);
  }
  m_discovery = std::make_unique<Discovery>(m_host, m_environment, demand.own_roots, bystanders);
  m_facts.discovery = m_discovery.get();
  m_facts.pin = std::move(demand.pin);
  apply_lock();
  if (m_facts.pin.wants_cuda()) {
    const Version from_file = driver_library_version(look_for_driver(m_host, m_environment).path);
    m_facts.pin.driver = from_file ? from_file : m_facts.machine.kernel_module;
  }
  m_facts.selection = select_toolchain(m_host, m_facts.pin, *m_discovery);
}

void Launch::apply_lock()
{
  if (!m_facts.locked) {
    return;
  }
  Pin& pin = m_facts.pin;
  const LockEntry& entry = *m_facts.locked;
  pin.is_locked = [this, &entry](const Installation& installation) {
    return entry.is_held_by(m_host, installation);
  };
  // A command that needs less than was locked still gets the locked toolchain, whole.
  if (!pin.cuda && !m_facts.profile.pins_cuda() && !m_facts.target.is(Command::Kind::repair)) {
    pin.cuda = VersionSpec::starting_with(Version::parse(entry.cuda).first(1));
  }
  if (const Version cudnn = Version::parse(entry.cudnn); cudnn && !pin.wants_cudnn()) {
    pin.cudnn = VersionSpec::starting_with(cudnn.first(1));
  }
}

void Launch::isolate(const std::string& view)
{
  add_guard(m_host, m_environment);
  m_environment.set(guard::k_view_variable, view);
  Target target = m_facts.target;
  target.environment.apply(m_environment.changes());
  LoaderOptions options = loader_options_in(m_host, m_environment);
  options.checks_symbols = false;
  m_facts.static_tls = reserve_static_tls(
      m_environment, simulate(m_host, target, m_facts.profile, target.environment, {}, options));
}

void Launch::prepare()
{
  if (m_request.is_ambient) {
    return;
  }
  if (const Toolchain* toolchain = m_facts.toolchain()) {
    m_view = View::of(m_host, *toolchain);
  }
  add_toolchain(m_environment, m_facts, m_view);
  if (m_view && m_facts.profile.isolation == Isolation::strict) {
    isolate(m_view->libraries);
  }
  record_changes(m_facts.inherited, m_environment);
  try {
    m_facts.target = target_in(m_environment);
  } catch (const Error& error) {
    // Without its toolchain a tool is not found, and the missing toolchain is the better answer.
    if (error.kind() != Error::Kind::not_found || !m_facts.selection.shortfall) {
      throw;
    }
  }
}

Findings Launch::verify_toolchain() const
{
  Findings findings;
  check_toolchain(m_facts, findings);
  check_lock(m_facts, findings);
  settle(findings, m_facts);
  return findings;
}

bool Launch::is_smoke_repeatable() const
{
  return m_driver_failure || (!m_smoke.ticket.path.empty() && m_smoke.ticket.ttl_seconds > 0);
}

Findings Launch::verify()
{
  const Target& target = m_facts.target;
  if (target.python && !target.frameworks.empty()) {
    m_facts.native_distributions = native_distributions(m_host, *target.python);
  }
  m_facts.simulations =
      simulate(m_host, target, m_facts.profile, target.environment, m_facts.native_distributions,
               loader_options_in(m_host, target.environment));
  const DriverLookup driver = look_for_driver(m_host, target.environment);
  m_facts.driver = driver.path;
  m_driver_failure = driver.failure;

  m_facts.reached = reached_modules(m_host, target, m_facts.profile, Depth::project);
  Findings findings = cuenv::verify(m_facts);
  if (std::ranges::any_of(findings, [](const Finding& finding) {
        return finding.severity != Severity::note && !finding.package.empty();
      })) {
    m_facts.reached = reached_modules(m_host, target, m_facts.profile, Depth::installed);
    findings = cuenv::verify(m_facts);
  }

  settle(findings, m_facts);
  return findings;
}

ProbeRequest Launch::probe_request(const SmokeOptions& options) const
{
  ProbeRequest request{.environment = m_facts.target.environment,
                       .timeout_seconds = m_facts.profile.smoke_timeout,
                       .on_stage = options.on_stage};
  if (const Toolchain* toolchain = m_facts.toolchain()) {
    request.cublas = soname_of(m_host, toolchain->cuda, "libcublas");
    request.cudnn = soname_of(m_host, toolchain->cudnn, "libcudnn");
  }
  if (options.all_devices) {
    request.options.emplace_back(probe::k_option_all);
  }
  if (options.stress) {
    request.options.emplace_back(probe::k_option_stress);
  }
  return request;
}

Findings Launch::smoke(const SmokeOptions& options)
{
  const Profile& profile = m_facts.profile;
  // The probe would only confirm that there is no driver, and a FIFO in its place would hang it.
  if (m_driver_failure && (options.may_reuse || !m_facts.driver.empty())) {
    m_smoke.report.results.push_back(
        {.stage = probe::k_stage_load, .code = probe::k_not_loadable, .detail = *m_driver_failure});
  } else {
    m_smoke = probe_or_reuse(m_host, probe_request(options),
                             m_facts.driver + " " + m_facts.machine.kernel_module.text(),
                             options.may_reuse ? profile.smoke_ttl : 0);
  }
  Findings findings = verify_device(m_facts, m_smoke.report);
  settle(findings, m_facts);
  return findings;
}

} // namespace cuenv
