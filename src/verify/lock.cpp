// lock-drift

#include "toolchain/libraries.hpp"
#include "util/format.hpp"
#include "verify/rules.hpp"

#include "verify/fixes.hpp"

namespace cuenv {
namespace {

constexpr size_t k_most_lines = 12;

// The pinned libraries that load and that the lock does not know of.
Strings unlocked_libraries(const Facts& facts, const LockEntry& entry, const Toolchain& toolchain)
{
  Host& host = *facts.host;
  Strings lines;
  for (const Simulation& simulation : facts.simulations) {
    for (const Object* object : simulation.objects()) {
      const std::string& soname = object->file->soname;
      if (is_pinned(soname) && !is_private_copy(object->path) && !entry.libraries.contains(soname)
          && simulation.role_of(*object).need != Need::optional
          && !toolchain.library(host, soname).empty()) {
        append_unique(lines, sformat("{}: locked none, found {}", soname, object->real_path));
      }
    }
  }
  return lines;
}

} // namespace

// A stored copy of the locked builds must not paper over wheels that have changed.
Strings wheel_drift(const Facts& facts)
{
  Host& host = *facts.host;
  const Toolchain* toolchain = facts.toolchain();
  Strings lines;
  if (!facts.locked || !facts.locked->is_from_environment) {
    return lines;
  }
  for (const Installation* own : facts.discovery->in(Source::environment)) {
    const bool is_cuda = own->product == Installation::Product::cuda;
    const bool is_chosen = toolchain && own == (is_cuda ? toolchain->cuda : toolchain->cudnn);
    if (!is_chosen
        && own->version[0]
               == Version::parse(is_cuda ? facts.locked->cuda : facts.locked->cudnn)[0]) {
      append(lines, facts.locked->drift_within(host, *own));
    }
  }
  return lines;
}

void check_lock(const Facts& facts, Findings& findings)
{
  Host& host = *facts.host;
  const Toolchain* toolchain = facts.toolchain();
  const Fix by_locking = Fix::by_running({"cuenv", "lock", facts.profile.name});
  if (!facts.locked) {
    if (toolchain && facts.is_lock_expected) {
      findings.push_back({Code::lock_drift, Severity::warning,
                          sformat("{} has no entry for profile {} on {}", facts.lock_path,
                                  facts.profile.name, platform_name()),
                          by_locking});
    }
    return;
  }
  const LockEntry& entry = *facts.locked;
  Strings lines = wheel_drift(facts);
  const bool is_in_environment =
      !lines.empty() || (toolchain && toolchain->cuda->source == Source::environment);
  if (toolchain && lines.empty()) {
    lines = entry.drift_of(host, *toolchain);
    append(lines, unlocked_libraries(facts, entry, *toolchain));
  }
  if (lines.empty()) {
    return;
  }
  if (lines.size() > k_most_lines) {
    lines[k_most_lines] = sformat("and {} more", lines.size() - k_most_lines);
    lines.resize(k_most_lines + 1);
  }
  Strings wheels;
  for (const Package& package : entry.packages) {
    if (package.source == Package::Source::pypi) {
      wheels.push_back(package.name + "==" + package.version);
    }
  }
  const Fix restore = is_in_environment && !wheels.empty()
                          ? Fix::by_running(pip_install(facts, wheels))
                          : by_installing_toolchain(facts);
  findings.push_back(
      {Code::lock_drift, Severity::error,
       sformat("the libraries differ from {}\n{}", facts.lock_path, join(lines, "\n")),
       restore.noting(sformat("to accept these libraries instead, {}", by_locking.text()))});
}

} // namespace cuenv
