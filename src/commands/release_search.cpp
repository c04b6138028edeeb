#include "commands/release_search.hpp"

#include "fix/dependents.hpp"
#include "fix/package_fixes.hpp"
#include "fix/suspects.hpp"
#include "host/cache_file.hpp"
#include "install/dry_run.hpp"
#include "util/format.hpp"
#include "util/write.hpp"

namespace cuenv {
namespace {

// One fault can hide another in the same import. The search follows that so far, and with fewer
// moves for each further one.
constexpr size_t k_most_faults = 4;
constexpr size_t k_moves_for_further_fault = 4;
constexpr int k_most_solves = 4; // for one move, each with the dependents that the last would break

// A move, with all that the installer makes of it.
struct Solution {
  Strings asked;    // the names that the installer was given
  Strings releases; // each package that changes, exactly
};

// `more` takes the place of what `earlier` says of the same packages.
Strings combined(Strings earlier, const Strings& more)
{
  std::erase_if(earlier, [&](const std::string& each) {
    return find_by(more, package_in, package_in(each));
  });
  append(earlier, more);
  return earlier;
}

class Search {
public:
  Search(const Host& world, const LaunchRequest& request, const Assessment& now,
         const Finding& finding, AssessmentOptions how, const FixOptions& options)
      : m_world(world),
        m_request(request),
        m_host(*now.host),
        m_before(now.verdict),
        m_finding(finding),
        m_failure(failure_behind(m_before.evidence, finding)),
        m_how(std::move(how)),
        m_options(options),
        m_context(FixContext::whole(m_host, m_before.plan.intent, m_before.plan.selection,
                                    m_before.evidence)),
        m_tool(m_context.wheel_tools.at(PackageTool::Kind::uv)),
        m_scratch(make_scratch_directory(m_host)),
        m_index(m_host, m_before.plan.intent.inherited, m_tool, m_scratch.path())
  {
    m_how.goes_on = [this](const Findings& findings) { return !has_new_error(findings); };
  }

  Fix run()
  {
    const Suspects suspects = *Suspects::of(m_before.evidence, m_finding);
    m_options.report(sformat("looking for a release of {} that works", suspects.describe()));
    m_options.on_quiet_work("asking the installer which releases there are");
    const std::optional<Solution> found =
        explore({}, suspects, m_failure ? m_failure->what : "", 0);
    if (!found) {
      m_options.report(m_tries == 0 ? "the installer offers no other that can be tried"
                                    : sformat("none of the {} that were tried works", m_tries));
      return {};
    }
    // A manager records each name that it is given, and holds the rest by its lock.
    const auto is_named = [&](const std::string& release) {
      return m_context.project.manager.kind == Manager::Kind::none
             || contains(found->asked, package_in(release));
    };
    return by_changing(m_context, {.install = filtered(found->releases, is_named)});
  }

private:
  std::optional<Solution> explore(const Strings& earlier, const Suspects& suspects,
                                  const std::string& what, size_t depth)
  {
    size_t tried = 0;
    for (const Strings& move : moves_for(m_context, suspects, m_index)) {
      if (m_tries == k_most_tries || m_bytes >= k_most_tried_bytes
          || (depth > 0 && tried == k_moves_for_further_fault)) {
        break;
      }
      const Strings moves = combined(earlier, move);
      std::optional<Solution> solution = solve(moves, suspects.user);
      if (!solution || !m_seen.insert(solution->releases).second) {
        continue;
      }
      ++tried;
      const std::optional<Assessment> then = try_apart(moves, *solution);
      if (!then || !then->verdict.evidence.tried) {
        continue;
      }
      if (is_mended(then->verdict)) {
        return solution;
      }
      const ImportFailure* next =
          m_failure ? then->verdict.evidence.tried->failure_of(m_failure->import) : nullptr;
      if (next && next->what != what && depth + 1 < k_most_faults) {
        const Suspects further = Suspects::of(then->verdict.evidence, *next);
        // Where what has just moved is at fault, its next release is the better try.
        const auto has_moved = [&](const std::string& name) {
          return find_by(move, package_in, name) != nullptr;
        };
        if (!further.unmet.empty() || (!has_moved(further.user) && !has_moved(further.provider))) {
          if ((solution = explore(moves, further, next->what, depth + 1))) {
            return solution;
          }
        }
      }
    }
    return std::nullopt;
  }

  // The frameworks and the package that fails stay as they are, unless they are what is moved.
  // Nothing if the installer finds no way, which costs no try.
  std::optional<Solution> solve(const Strings& moves, const std::string& user)
  {
    Strings held;
    for (const Package& package : m_before.evidence.python->distributions) {
      const auto is_it = [&](const Framework& each) {
        return Role::of(each).package == package.name;
      };
      if ((package.name == user || std::ranges::any_of(m_before.evidence.frameworks, is_it))
          && is_plain_requirement(package.name + "==" + package.version)) {
        held.push_back(package.name + "==" + package.version);
      }
    }
    ChangePackages change{.install = combined(held, moves), .tool = m_tool};
    for (int round = 0; round < k_most_solves; ++round) {
      const Forecast forecast =
          preview(m_host, m_before.plan.intent.inherited, change, Trial::wheels_only);
      if (!forecast.is_exact) {
        break;
      }
      const size_t asked = change.install.size();
      for (const Dependency& each : requirements_broken_by(m_context, forecast.differences)) {
        if (!find_by(change.install, package_in, each.requirer)
            && is_plain_requirement(each.requirer)) {
          change.install.push_back(each.requirer);
        }
      }
      add_parts_left_behind(forecast, change.install);
      if (change.install.size() == asked) {
        return solution_in(forecast, change);
      }
    }
    return std::nullopt;
  }

  // The parts of a framework that have one version keep to one, though only an extra ties them.
  void add_parts_left_behind(const Forecast& forecast, Strings& wanted) const
  {
    for (const Difference& each : forecast.differences) {
      const GpuPackage* moved = m_before.evidence.package_named(each.name);
      if (!moved || !moved->is_part_of_framework || each.to.empty()) {
        continue;
      }
      for (const GpuPackage& other : m_before.evidence.packages) {
        if (other.is_part_of_framework && other.framework == moved->framework
            && other.package.version == each.from
            && !find_by(forecast.differences, &Difference::name, other.package.name)
            && !find_by(wanted, package_in, other.package.name)) {
          wanted.push_back(other.package.name + "==" + each.to);
        }
      }
    }
  }

  // Nothing if it would change a package of conda's, which need not have the release of a wheel.
  std::optional<Solution> solution_in(const Forecast& forecast, const ChangePackages& change) const
  {
    Solution solution{.asked = mapped(change.install, package_in)};
    for (const Difference& each : forecast.differences) {
      if (conda_of(m_context, each.name)) {
        return std::nullopt;
      }
      if (!each.to.empty()) {
        solution.releases.push_back(each.name + "==" + each.to);
      }
    }
    return !solution.releases.empty()
                   && std::ranges::all_of(solution.releases, is_plain_requirement)
               ? std::optional(solution)
               : std::nullopt;
  }

  // Nothing if the releases cannot be had.
  std::optional<Assessment> try_apart(const Strings& moves, const Solution& solution)
  {
    ++m_tries;
    m_options.report(sformat("trying {} apart from the environment", join(moves, " with ")));
    m_options.on_quiet_work("trying it");
    const TemporaryTree place(sformat("{}/{}", m_scratch.path(), m_tries));
    const std::string site = place.path() + "/site-packages";
    const bool is_unpacked = m_index.unpack(solution.releases, site);
    m_bytes += disk_usage(site);
    if (!is_unpacked) {
      return std::nullopt;
    }
    const std::string path = m_world.environment().text("PYTHONPATH");
    return assess(m_world.with_variable("PYTHONPATH", path.empty() ? site : site + ":" + path),
                  m_request, m_how);
  }

  // By the files. Those of a release often show that it is for another framework.
  bool has_new_error(const Findings& findings) const
  {
    return std::ranges::any_of(findings, [&](const Finding& finding) {
      const auto is_same = [&](const Finding& old) {
        return old.code == finding.code && old.package == finding.package
               && old.message != m_finding.message;
      };
      return finding.severity == Severity::error && finding.code != Code::import_failed
             && std::ranges::none_of(m_before.findings, is_same);
    });
  }

  bool is_mended(const Verdict& then) const
  {
    const TriedImports& tried = *then.evidence.tried;
    const auto is_still_there = [&](const Finding& each) {
      return each.is_to_be_mended() && each.package == m_finding.package
             && each.code == m_finding.code;
    };
    const bool has_failed = m_failure && m_failure->kind != ImportFailure::Kind::swallowed;
    return (has_failed ? tried.has_worked(m_failure->import)
                       : std::ranges::none_of(then.findings, is_still_there))
           && !has_new_error(then.findings)
           && (!m_before.evidence.tried || !tried.first_lost_of(m_before.evidence.tried->working));
  }

  const Host& m_world;
  const LaunchRequest& m_request;
  Host& m_host;
  const Verdict& m_before;
  const Finding& m_finding;
  const ImportFailure* m_failure; // null if only the files show the fault
  AssessmentOptions m_how;
  const FixOptions& m_options;
  FixContext m_context;
  PackageTool m_tool; // uv where there is one, since it is quick and knows dates
  TemporaryTree m_scratch;
  ReleaseIndex m_index;
  std::set<Strings> m_seen; // the solutions so far
  size_t m_tries = 0;
  uint64_t m_bytes = 0;
};

} // namespace

Fix search_for_releases(const Host& world, const LaunchRequest& request, const Assessment& now,
                        const Finding& finding, const AssessmentOptions& how,
                        const FixOptions& options)
{
  return Search(world, request, now, finding, how, options).run();
}

} // namespace cuenv
