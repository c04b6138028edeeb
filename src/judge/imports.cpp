// import-failed, and what a real import says of the other rules' faults

#include "judge/blame.hpp"
#include "judge/rules.hpp"
#include "util/format.hpp"

namespace cuenv {
namespace {

using FailureKind = ImportFailure::Kind;

// The file that a fault says cannot be loaded; null if it says no such thing.
const Object* unloadable_file_of(const Evidence& evidence, const Fault& fault)
{
  if (const auto* missing = std::get_if<MissingLibrary>(&fault.detail);
      missing && missing->kind != MissingLibrary::no_toolchain) {
    const Simulation& simulation = evidence.simulations[missing->process];
    const Request& request = simulation.closure.requests[missing->request];
    return request.is_dlopen || request.requester == k_no_index || request.requester == 0
               ? nullptr
               : &simulation.object_at(request.requester);
  }
  const auto* symbols = std::get_if<MissingSymbols>(&fault.detail);
  return symbols && symbols->fails_load ? &evidence.at(symbols->importer).second : nullptr;
}

// What has been seen outranks what was foretold.
void overrule(const Evidence& evidence, Fault& fault)
{
  const TriedImports& tried = *evidence.tried;
  const Object* file = unloadable_file_of(evidence, fault);
  const auto is_its_failure = [&](const ImportFailure& each) {
    return each.import.top() == fault.failing_import && each.kind != FailureKind::swallowed;
  };
  if ((file && tried.loaded.contains(file->real_path))
      || (find_by(tried.working, &WantedImport::top, fault.failing_import)
          && std::ranges::none_of(tried.failures, is_its_failure))) {
    fault.severity = Severity::note;
    fault.depends_on_reach = false;
    fault.detail = {};
    fault.cause = {};
    fault.message += "\nthat is what the files show, but the real import has worked";
  }
}

bool explains(const Fault& fault, const ImportFailure& failure)
{
  const bool would_stop_import = fault.severity == Severity::error
                                 || (fault.severity == Severity::warning
                                     && (fault.is_unreached || !fault.failing_import.empty()));
  if (!would_stop_import) {
    return false;
  }
  if (!failure.absent_module.empty() && failure.changed_file.empty()) {
    return fault.cause == Cause{Cause::Kind::absence, failure.absent_module}
           || (fault.code == Code::package_conflict
               && fault.message.ends_with(sformat(" of {} fails", failure.absent_module)));
  }
  const bool is_of_its_package =
      !fault.package.empty()
      && (fault.package == failure.culprit() || fault.package == failure.provider
          || fault.package == failure.changed_package
          || (failure.provider.empty() && contains(failure.chain, fault.package)));
  switch (fault.code) {
  case Code::toolchain_not_found:
    return !failure.absent_library.empty() || is_of_its_package;
  case Code::missing_library:
  case Code::missing_symbol:
  case Code::missing_version:
  case Code::damaged_library:
  case Code::executable_stack:
  case Code::framework_mismatch:
  case Code::package_conflict:
  case Code::missing_jit_tool:
    return is_of_its_package
           || (failure.chain.empty() && fault.failing_import == failure.import.top());
  default:
    return false;
  }
}

std::string with_version(const Evidence& evidence, const std::string& name)
{
  const Package* package = installed_distribution(evidence, name);
  return package ? name + " " + package->version : name;
}

// "`import a` fails in b 1.0".
std::string headline_of(const Evidence& evidence, const ImportFailure& failure)
{
  const std::string where =
      failure.chain.empty() ? "" : " in " + with_version(evidence, failure.culprit());
  std::string event = "fails";
  switch (failure.kind) {
  case FailureKind::raised:
    break;
  case FailureKind::ended:
    event = has(failure.what, "killed by") ? "crashes" : "ends the process";
    break;
  case FailureKind::hung:
    event = sformat("hangs for over {} s", evidence.profile.import_timeout);
    break;
  case FailureKind::flooded:
    event = sformat("prints more than {} MiB", k_most_import_output >> 20);
    break;
  case FailureKind::prompted:
    event = "waits for input";
    break;
  case FailureKind::swallowed:
    event = "goes on without a compiled file";
    break;
  }
  return sformat("`{}` {}{}", failure.import.text(), event, where);
}

Strings evidence_of(const Evidence& evidence, const ImportFailure& failure)
{
  Strings lines{failure.place.empty() ? "" : "at " + failure.place,
                failure.hint.empty() ? "" : "it says: " + failure.hint};
  if (!failure.provider.empty()) {
    lines.push_back(sformat("it does not work with {}", with_version(evidence, failure.provider)));
  }
  if (!failure.unmet.empty()) {
    lines.push_back("required and not installed: " + summarize(failure.unmet, 4));
  }
  if (!failure.changed_file.empty()) {
    lines.push_back(
        sformat("{} is not as {} installed it{}", failure.changed_file, failure.changed_package,
                failure.overwriter.empty() ? "" : ", but is that of " + failure.overwriter));
  }
  if (failure.import.is_neighbour) {
    lines.emplace_back("it worked before the fix");
  } else if (failure.import.need == Need::optional && failure.kind == FailureKind::raised) {
    lines.emplace_back("the job may do without it");
  }
  std::erase(lines, "");
  return lines;
}

Severity weight_of(const Evidence& evidence, const ImportFailure& failure)
{
  if (failure.kind == FailureKind::swallowed) {
    // Most such files are for software that need not be there.
    const bool is_misfit = evidence.package_named(failure.culprit()) && !failure.provider.empty();
    return is_misfit ? Severity::warning : Severity::note;
  }
  const Need need = failure.import.need;
  return need == Need::required ? Severity::error
         : need == Need::wanted ? Severity::warning
                                : Severity::note;
}

Fault describe_failure(const Evidence& evidence, const ImportFailure& failure)
{
  const std::string headline = headline_of(evidence, failure);
  const bool has_own_words = failure.kind == FailureKind::raised
                             || failure.kind == FailureKind::ended
                             || failure.kind == FailureKind::swallowed;
  Strings lines = evidence_of(evidence, failure);
  lines.insert(lines.begin(), has_own_words ? sformat("{}: {}", headline, failure.what) : headline);
  const std::string package = failure.chain.empty() ? failure.provider : failure.culprit();
  return {.code = Code::import_failed,
          .severity = weight_of(evidence, failure),
          .message = join(lines, "\n"),
          .detail = FailedImport{static_cast<size_t>(&failure - evidence.tried->failures.data())},
          .cause = {Cause::Kind::import, failure.place + failure.what},
          .package = package};
}

// The other rule's fault is the finding, and now weighs what the import does.
void put_down_to(Fault& explanation, Fault& failure)
{
  if (explanation.cause == Cause()) {
    explanation.cause = failure.cause;
  }
  explanation.severity = std::max(explanation.severity, failure.severity);
  explanation.is_unreached = explanation.depends_on_reach = false;
  failure.cause = explanation.cause;
  failure.is_symptom = true;
}

Fault describe_untried(const ImportFailure& failure)
{
  return {Code::unverified, Severity::note,
          sformat("`{}` could not be tried to its end, since it needs {}\n{}",
                  failure.import.text(),
                  failure.lacks_driver ? "the driver that this machine lacks"
                                       : "the job's own " + failure.own_file,
                  failure.what)};
}

} // namespace

void check_imports(const Evidence& evidence, Faults& faults)
{
  if (!evidence.tried) {
    return;
  }
  for (Fault& fault : faults) {
    overrule(evidence, fault);
  }
  const size_t foretold = faults.size();
  for (const ImportFailure& failure : evidence.tried->failures) {
    if (failure.is_inconclusive()) {
      faults.push_back(describe_untried(failure));
      continue;
    }
    Fault fault = describe_failure(evidence, failure);
    const auto is_explanation = [&](const Fault& other) { return explains(other, failure); };
    if (Fault* explanation = find_where(std::span(faults).first(foretold), is_explanation);
        explanation && fault.severity != Severity::note) {
      put_down_to(*explanation, fault);
    }
    faults.push_back(std::move(fault));
  }
  for (const auto& [file, import] : evidence.tried->hidden_by_own) {
    faults.push_back(
        {Code::import_failed, Severity::warning,
         sformat("in the job, `{}` gets {} in place of another module of that name", import, file),
         LaunchFault{LaunchFault::hides_module}});
  }
  for (const std::string& note : evidence.tried->unverified) {
    faults.push_back({Code::unverified, Severity::note, note});
  }
}

} // namespace cuenv
