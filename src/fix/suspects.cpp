// A package is written for the releases of its own day. So of two that do not go together, the one
// that is depended on goes to the other's day, or else the other goes to its day. A framework moves
// last, since it is large and much is built on it. Where the index has no dates, the nearest
// releases are tried, or ever older ones.

#include "fix/suspects.hpp"

#include "catalog/modules.hpp"
#include "fix/findings.hpp"
#include "fix/package_fixes.hpp"
#include "judge/blame.hpp"
#include "python/requirements.hpp"
#include "util/format.hpp"

#include <ranges>

namespace cuenv {
namespace {

using Releases = std::vector<PublishedRelease>;
using Day = std::optional<int64_t>;

// How many releases of each are worth a try.
constexpr size_t k_tries_of_provider = 7;
constexpr size_t k_tries_of_user = 10;
constexpr size_t k_tries_of_importer = 2;
constexpr size_t k_most_unnamed_suspects = 6; // each gets one try

bool is_framework(const Evidence& evidence, const std::string& name)
{
  const GpuPackage* package = evidence.package_named(name);
  return package && package->is_part_of_framework;
}

std::string framework_below(const Evidence& evidence, const std::string& name)
{
  const GpuPackage* package = evidence.package_named(name);
  const Framework* framework = package && !package->is_part_of_framework
                                   ? evidence.framework_named(package->framework)
                                   : nullptr;
  return framework ? Role::of(*framework).package : "";
}

class MoveList {
public:
  MoveList(const FixContext& context, const Suspects& suspects, ReleaseIndex& index)
      : m_context(context), m_suspects(suspects), m_index(index)
  {
  }

  std::vector<Strings> make() &&
  {
    const auto& [user, provider, importer, framework, unmet] = m_suspects;
    const auto is_on_framework = [&](const std::string& each) {
      return is_framework(m_context.evidence, package_in(each));
    };
    add(filtered(unmet, std::not_fn(is_on_framework)));
    add_what_project_asks_for();
    if (provider != framework) {
      add_each(provider, from_day_back(provider, day_of(user)), k_tries_of_provider);
    }
    for (const auto& [name, count] :
         {std::pair(user, k_tries_of_user), {importer, k_tries_of_importer}}) {
      if (!is_framework(m_context.evidence, name)) {
        add_each(name, from_day_on(name, day_of(provider.empty() ? framework : provider)), count);
      }
    }
    if (provider.empty()) {
      add_moves_of_later_requirements();
    }
    add(filtered(unmet, is_on_framework));
    add_moves_of_framework();
    return std::move(m_moves);
  }

private:
  // Null unless an index can give the installed release back, and its others can stand in for it.
  const Package* movable(const std::string& name) const
  {
    const Package* package = installed_distribution(m_context.evidence, name);
    return package && !conda_of(m_context, name) && m_context.origins.at(name).own_source.empty()
                   && is_plain_requirement(name)
               ? package
               : nullptr;
  }

  Day day_of(const std::string& name)
  {
    const Package* package = installed_distribution(m_context.evidence, name);
    return package && is_plain_requirement(name + "==" + package->version)
               ? m_index.day_of(name, package->version)
               : std::nullopt;
  }

  // All but the installed one, newest first, and how many of them are newer than that.
  std::pair<Releases, ptrdiff_t> others_of(const std::string& name)
  {
    const Package* package = movable(name);
    const auto own = package ? PackageVersion::parse(package->version) : std::nullopt;
    if (!own) {
      return {};
    }
    const auto order = [&](const PublishedRelease& each) {
      return PackageVersion::parse(each.version).value_or(*own).compare(*own);
    };
    const auto is_allowed = [&](const PublishedRelease& each) {
      return order(each) != 0
             && std::ranges::none_of(
                 m_context.evidence.profile.requirements, [&](const Requirement& limit) {
                   return limit.name() == name && limit.admits(each.version) == false;
                 });
    };
    const Releases others = filtered(m_index.releases_of(name, package->version), is_allowed);
    return {others,
            std::ranges::count_if(others, [&](const auto& each) { return order(each) > 0; })};
  }

  // The release of that day and those on each side of it, the newest, and then ever older ones.
  Releases from_day_back(const std::string& name, Day day)
  {
    const auto [all, newer] = others_of(name);
    std::vector<ptrdiff_t> places;
    if (day) {
      const ptrdiff_t then =
          std::ranges::count_if(all, [&](const auto& each) { return each.day > day; });
      places = {then, then - 1, then + 1};
    }
    places.push_back(newer > 0 ? 0 : -1);
    for (ptrdiff_t step = 1; newer + step / 2 < std::ssize(all); step *= 2) {
      places.push_back(std::min(newer + step, std::ssize(all)) - 1);
    }
    Releases chosen;
    for (const ptrdiff_t place : places) {
      if (place >= 0 && place < std::ssize(all)) {
        chosen.push_back(all[static_cast<size_t>(place)]);
      }
    }
    return chosen;
  }

  // Those that came soon after that day first. Without one, the newest and then the nearest.
  Releases from_day_on(const std::string& name, Day day)
  {
    constexpr int64_t k_days_of_grace = 7; // a package may come out just before its framework
    constexpr int64_t k_cost_of_earlier_day = 3;
    const auto [all, newer] = others_of(name);
    std::multimap<int64_t, PublishedRelease> by_distance;
    for (const PublishedRelease& each : all) {
      const ptrdiff_t place = &each - all.data();
      const int64_t later = day && each.day ? *each.day - *day + k_days_of_grace : 0;
      by_distance.emplace(day && each.day ? (later >= 0 ? later : -later * k_cost_of_earlier_day)
                          : place == 0 && newer > 0 ? 0
                          : place < newer           ? newer - place
                                                    : place - newer + 1,
                          each);
    }
    return mapped(by_distance, [](const auto& entry) { return entry.second; });
  }

  void add(const Strings& move)
  {
    if (!move.empty() && std::ranges::all_of(move, is_plain_requirement)
        && std::ranges::find(m_moves, move) == m_moves.end()) {
      m_moves.push_back(move);
    }
  }

  void add_each(const std::string& name, const Releases& releases, size_t most)
  {
    const size_t start = m_moves.size();
    for (const PublishedRelease& each : releases) {
      if (m_moves.size() - start < most) {
        add({name + "==" + each.version});
      }
    }
  }

  void add_what_project_asks_for()
  {
    for (const Requirement& each : m_context.project_requirements) {
      const Package* package = movable(each.name());
      if (package && is_one_of(each.name(), {m_suspects.user, m_suspects.provider})
          && each.admits(package->version) == false) {
        add({each.text()});
      }
    }
  }

  // Where the failure names no other package, it may be due to any that the user requires and that
  // has come out since. The latest is the likeliest.
  void add_moves_of_later_requirements()
  {
    const Day day = day_of(m_suspects.user);
    std::multimap<Day, std::string, std::greater<>> latest_first;
    for (const Dependency& each : m_context.requirements) {
      const std::string& name = each.requirement.name();
      if (each.requirer != m_suspects.user || each.is_extra || !movable(name)
          || is_framework(m_context.evidence, name) || is_cuda_distribution(name)) {
        continue;
      }
      if (const Day own_day = day_of(name); !day || own_day > day) {
        latest_first.emplace(own_day, name);
      }
    }
    for (const auto& [own_day, name] : latest_first | std::views::take(k_most_unnamed_suspects)) {
      add_each(name, from_day_back(name, day), 1);
    }
  }

  // To the user's day, and to that of the user's release before.
  void add_moves_of_framework()
  {
    const std::string& user = m_suspects.user;
    const std::string& framework = m_suspects.framework;
    const auto add_for_day = [&](Strings move, Day day) {
      const Releases older =
          filtered(day ? others_of(framework).first : Releases(),
                   [&](const auto& each) { return each.day && each.day <= day; });
      if (!older.empty()) {
        move.push_back(framework + "==" + older[0].version);
        add(move);
      }
    };
    if (framework.empty() || user == framework) {
      return;
    }
    const Day day = day_of(user);
    const bool is_framework_newer = day && day_of(framework) > day;
    if (is_framework_newer && m_suspects.provider == framework) {
      add_for_day({}, day);
    }
    if (const auto [all, newer] = others_of(user); newer < std::ssize(all)) {
      const PublishedRelease& earlier = all[static_cast<size_t>(newer)];
      add_for_day({user + "==" + earlier.version}, earlier.day);
    }
    if (!is_framework_newer) {
      add_each(framework, from_day_back(framework, day), 1);
    }
  }

  const FixContext& m_context;
  const Suspects& m_suspects;
  ReleaseIndex& m_index;
  std::vector<Strings> m_moves;
};

} // namespace

Suspects Suspects::of(const Evidence& evidence, const ImportFailure& failure)
{
  Strings chain = failure.chain;
  Suspects suspects{.provider = failure.provider, .unmet = failure.unmet};
  // An exception that names nobody else is as likely to be the caller's fault.
  if (suspects.provider.empty() && failure.absent_module.empty() && chain.size() > 1) {
    suspects.provider = chain.back();
    chain.pop_back();
  }
  std::erase(chain, suspects.provider);
  suspects.user = chain.empty() ? "" : chain.back();
  suspects.importer = chain.size() > 1 ? chain.front() : "";
  suspects.framework = is_framework(evidence, suspects.provider)
                           ? suspects.provider
                           : framework_below(evidence, suspects.user);
  if (const std::string known = requirement_for_module(failure.absent_module); !known.empty()) {
    suspects.unmet.push_back(known);
  }
  return suspects;
}

std::optional<Suspects> Suspects::of(const Evidence& evidence, const Finding& finding)
{
  const ByHand* step = finding.fix.first<ByHand>();
  if (!finding.is_to_be_mended() || (step && step->reason != Manual::build)
      || finding.scope != Scope::all) {
    return std::nullopt;
  }
  const ImportFailure* failure = failure_behind(evidence, finding);
  Suspects suspects = failure ? of(evidence, *failure) : Suspects();
  const auto* fault = std::get_if<PackageFault>(&finding.detail);
  const bool is_misfit =
      misfit_extension(evidence, finding) || (fault && fault->kind == PackageFault::on_no_index);
  if (suspects.user.empty() && is_misfit) {
    const std::string framework = framework_below(evidence, finding.package);
    suspects = {
        .user = finding.package, .provider = fault ? "" : framework, .framework = framework};
  }
  return suspects.user.empty() && suspects.provider.empty() ? std::nullopt
                                                            : std::optional(suspects);
}

std::string Suspects::describe() const
{
  return user.empty() || provider.empty() ? user + provider : sformat("{} or {}", user, provider);
}

const ImportFailure* failure_behind(const Evidence& evidence, const Finding& finding)
{
  const Fault* fault = finding.code == Code::import_failed
                           ? &finding
                           : find_by(finding.symptoms, &Fault::code, Code::import_failed);
  const auto* failed = fault ? std::get_if<FailedImport>(&fault->detail) : nullptr;
  return failed ? &evidence.tried->failures[failed->index] : nullptr;
}

std::vector<Strings> moves_for(const FixContext& context, const Suspects& suspects,
                               ReleaseIndex& index)
{
  return MoveList(context, suspects, index).make();
}

} // namespace cuenv
