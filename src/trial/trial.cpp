#include "trial/trial.hpp"

#include "gpu/this_machine.hpp"
#include "host/cache_file.hpp"
#include "trial/causes.hpp"
#include "trial/driver_stand_in.hpp"
#include "trial/wanted.hpp"
#include "util/format.hpp"

namespace cuenv {
namespace {

// Each failure that nothing catches takes a new process.
constexpr size_t k_most_failures = 20;

bool can_be_tried(const Evidence& evidence)
{
  return evidence.python && !evidence.is(Command::Kind::package_manager)
         && !(Version::parse(leading_number(evidence.python->version)) < Version{3, 6});
}

// Whether an import is bound to fail in the same way as one that has failed.
bool follows_from(const WantedImport& import, const WantedImport& failed)
{
  return import.module == failed.module || import.module.starts_with(failed.module + ".");
}

// Those that the job does not insist on anyway.
std::vector<WantedImport> as_neighbours(std::vector<WantedImport> imports,
                                        const std::vector<WantedImport>& of_job)
{
  std::erase_if(imports, [&](const WantedImport& each) {
    const WantedImport* same = find_by(of_job, &WantedImport::text, each.text());
    return same && same->need == Need::required;
  });
  for (WantedImport& each : imports) {
    each.need = Need::required;
    each.is_neighbour = true;
  }
  return imports;
}

class Trial {
public:
  Trial(Host& host, const Evidence& evidence, ChildPython python)
      : m_host(host),
        m_evidence(evidence),
        m_python(std::move(python)),
        m_has_driver(!look_for_driver(host, m_python.environment).path.empty())
  {
  }

  // Python is started anew after each failure, since what is left of a failed import misleads the
  // next. It makes the imports that have worked again, so that their order still counts.
  void perform(std::vector<WantedImport> imports)
  {
    for (size_t known = 0, failures = 0; known < imports.size(); ++failures) {
      if (failures == k_most_failures) {
        leave_out(imports.size() - known);
        return;
      }
      const ChildReport report = run(imports);
      const size_t last = report.outcomes.size() - 1;
      for (; known < last; ++known) {
        note(imports[known], report.outcomes[known], report.loaded);
      }
      const WantedImport import = imports[last];
      const ImportOutcome& outcome = report.outcomes[last];
      if (outcome.failure && import.stands_alone && last > 0) {
        confirm_alone(import);
      } else {
        note(import, outcome, report.loaded);
      }
      if (outcome.failure == ImportFailure::Kind::hung) {
        leave_out(imports.size() - last - 1); // each might take as long
        return;
      }
      known = outcome.failure ? last : last + 1;
      if (outcome.failure) {
        take_out(import, last, imports);
      }
    }
  }

  TriedImports finish() && { return std::move(m_tried); }

private:
  const Owners& owners()
  {
    return m_owners ? *m_owners : m_owners.emplace(m_host, *m_evidence.python);
  }

  // A module that links to the driver is given a stand-in, so that it can show its other faults.
  ChildReport run(std::span<const WantedImport> imports)
  {
    ChildReport report = perform_imports(m_python, imports);
    const ImportOutcome& last = report.outcomes.back();
    const auto is_for_driver = [](const auto& refusal) {
      return has(refusal.second, "libcuda.so");
    };
    if (last.failure && !m_has_driver && !m_driver
        && std::ranges::any_of(last.refused, is_for_driver)) {
      m_driver.emplace(m_host, m_evidence).offer_in(m_python.environment);
      report = perform_imports(m_python, imports);
    }
    m_tried.loaded.insert(report.loaded.begin(), report.loaded.end());
    return report;
  }

  // An extension has to come after its framework, and after nothing else.
  void confirm_alone(const WantedImport& import)
  {
    const Package* owner = owners().of_module(import.module);
    const GpuPackage* package = owner ? m_evidence.package_named(owner->name) : nullptr;
    std::vector<WantedImport> imports{import};
    if (package && !package->is_part_of_framework && !package->framework.empty()) {
      imports.insert(imports.begin(), {{package->framework}, Need::optional});
    }
    const ChildReport report = run(imports);
    note(import, report.outcomes.back(), report.loaded);
  }

  void note(const WantedImport& import, const ImportOutcome& outcome, const Names& loaded)
  {
    if (!outcome.failure) {
      note_success(import, outcome, loaded);
      return;
    }
    ImportFailure failure = explain_failure(m_host, m_evidence, owners(), import, outcome);
    if (failure.kind != ImportFailure::Kind::raised && import.need == Need::optional) {
      failure.import.need = Need::required; // no `try` catches that
    }
    failure.lacks_driver =
        !m_has_driver && failure.absent_module.empty()
        && is_about_driver(outcome.exception + " " + outcome.message + " " + failure.hint);
    const auto is_same = [&](const ImportFailure& other) {
      return other.what == failure.what && other.place == failure.place
             && other.import.need >= failure.import.need && !import.stands_alone;
    };
    if (std::ranges::none_of(m_tried.failures, is_same)) {
      m_tried.failures.push_back(std::move(failure));
    }
  }

  void note_success(const WantedImport& import, const ImportOutcome& outcome, const Names& loaded)
  {
    m_tried.working.push_back(import);
    // A process that has crashed since has not said what it loaded.
    if (!outcome.refused.empty() && !loaded.empty()) {
      append(m_tried.failures, swallowed_failures(m_evidence, owners(), import, outcome, loaded));
    }
    for (const auto& [name, file] : outcome.own_files) {
      m_tried.hidden_by_own.try_emplace(file, import.text());
    }
  }

  // The variables that were set before a failed import still hold for the next.
  static void take_out(const WantedImport& failed, size_t place, std::vector<WantedImport>& imports)
  {
    std::vector<WantedImport> rest(imports.begin(),
                                   imports.begin() + static_cast<ptrdiff_t>(place));
    std::vector<VariableSetting> settings;
    for (WantedImport& each : std::span(imports).subspan(place)) {
      append(settings, each.settings);
      if (!follows_from(each, failed) || each.need > failed.need) {
        each.settings = std::exchange(settings, {});
        rest.push_back(std::move(each));
      }
    }
    imports = std::move(rest);
  }

  void leave_out(size_t count)
  {
    if (count > 0) {
      m_tried.unverified.push_back(
          sformat("{} later import{} not tried", count, count == 1 ? " was" : "s were"));
    }
  }

  Host& m_host;
  const Evidence& m_evidence;
  ChildPython m_python;
  bool m_has_driver;
  std::optional<Owners> m_owners;
  std::optional<DriverStandIn> m_driver;
  TriedImports m_tried;
};

} // namespace

std::optional<TriedImports> try_imports(Host& host, const Plan& plan, const Evidence& evidence,
                                        const TrialOptions& options)
{
  if (!can_be_tried(evidence)) {
    return std::nullopt;
  }
  JobImports job = imports_to_try(host, plan);
  job.python.bytecode = options.bytecode;
  std::optional<TemporaryTree> elsewhere;
  if (options.is_cautious) {
    job.python.directory = elsewhere.emplace(make_scratch_directory(host)).path();
  }
  Trial trial(host, evidence, job.python);
  trial.perform(job.imports);
  trial.perform(as_neighbours(options.worked_before, job.imports));
  TriedImports tried = std::move(trial).finish();
  append(tried.unverified, job.unverified);
  return tried;
}

std::vector<WantedImport> working_imports_of(Host& host, const Plan& plan, const Evidence& evidence,
                                             const Strings& distributions,
                                             const std::string& bytecode)
{
  if (!can_be_tried(evidence) || distributions.empty()) {
    return {};
  }
  ChildPython python = imports_to_try(host, plan).python;
  python.bytecode = bytecode;
  Trial trial(host, evidence, python);
  trial.perform(
      imports_of_packages(plan.intent.target, Owners(host, *evidence.python), distributions));
  return std::move(trial).finish().working;
}

} // namespace cuenv
