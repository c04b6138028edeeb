#include "fix/plan.hpp"

namespace cuenv {
namespace {

// Whether one of two requirements on a package leaves only a release that the other does not admit.
bool exclude_each_other(const std::string& first, const std::string& second)
{
  const std::optional<Requirement> a = Requirement::parse(first);
  const std::optional<Requirement> b = Requirement::parse(second);
  if (!a || !b || a->name() != b->name()) {
    return false;
  }
  return (a->is_exact() && b->admits(a->bounds()[0]) == false && !a->limits().ends_with("*"))
         || (b->is_exact() && a->admits(b->bounds()[0]) == false && !b->limits().ends_with("*"));
}

bool are_at_odds(const ChangePackages& a, const ChangePackages& b)
{
  const auto removes_what = [](const ChangePackages& one, const ChangePackages& other) {
    return std::ranges::any_of(other.install, [&](const std::string& word) {
      return contains(one.remove, package_in(word));
    });
  };
  const auto excludes_one_of_b = [&](const std::string& first) {
    return std::ranges::any_of(
        b.install, [&](const std::string& second) { return exclude_each_other(first, second); });
  };
  return removes_what(a, b) || removes_what(b, a)
         || std::ranges::any_of(a.install, excludes_one_of_b)
         || (!a.index.empty() && !b.index.empty() && a.index != b.index);
}

void append_each(Strings& list, const Strings& more)
{
  for (const std::string& item : more) {
    append_unique(list, item);
  }
}

} // namespace

bool is_wanted(const Evidence& evidence, const Finding& finding)
{
  // On a machine that may do without a GPU, a build for the CPU may be what the user chose.
  const bool may_be_meant = finding.code == Code::cpu_only_build && evidence.machine.devices.empty()
                            && evidence.profile.gpu != GpuMode::required;
  return finding.severity == Severity::error
         || (!finding.is_tolerable && !may_be_meant
             && (!finding.is_unreached || !evidence.command));
}

bool Steps::add(const Fix& fix)
{
  Steps longer = *this;
  for (const Action& action : fix.actions) {
    if (const auto* setting = std::get_if<SetProfileKey>(&action)) {
      if (!longer.add(*setting)) {
        return false;
      }
    } else if (const auto* change = std::get_if<ChangePackages>(&action)) {
      if (!longer.add(*change)) {
        return false;
      }
    } else if (const auto* install = std::get_if<InstallToolchain>(&action)) {
      longer.m_install = *install;
    } else if (const auto* update = std::get_if<UpdateLock>(&action)) {
      longer.m_update = *update;
    } else if (std::holds_alternative<ByHand>(action)) {
      break;
    } else if (!find_by(m_commands, commands_of, commands_of(action))) {
      longer.m_commands.push_back(action);
    }
  }
  *this = std::move(longer);
  return fix.is_automatic();
}

bool Steps::add(const SetProfileKey& setting)
{
  SetProfileKey* earlier = find_by(m_settings, &SetProfileKey::key, setting.key);
  if (!earlier) {
    m_settings.push_back(setting);
    return true;
  }
  if (setting.value.type != Value::Type::array) {
    return earlier->value.text == setting.value.text;
  }
  Strings entries = earlier->value.texts();
  append_each(entries, setting.value.texts());
  earlier->value = entries;
  return true;
}

bool Steps::add(const ChangePackages& change)
{
  ChangePackages* earlier = find_where(m_changes, [&](const ChangePackages& each) {
    const auto is_condas = [](const ChangePackages& one) {
      return one.tool.kind == PackageTool::Kind::conda;
    };
    return each.tool.prefix == change.tool.prefix && is_condas(each) == is_condas(change);
  });
  if (!earlier) {
    m_changes.push_back(change);
    return true;
  }
  ChangePackages& all = *earlier;
  if (are_at_odds(all, change)) {
    return false;
  }
  append_each(all.remove, change.remove);
  append_each(all.undeclare, change.undeclare);
  append_each(all.install, change.install);
  append_each(all.reinstall, change.reinstall);
  // What goes, or becomes another release, need not be mended first.
  std::erase_if(all.reinstall, [&](const std::string& release) {
    return contains(all.remove, package_in(release))
           || std::ranges::any_of(all.install, [&](const std::string& wanted) {
                return exclude_each_other(release, wanted);
              });
  });
  all.index = all.index.empty() ? change.index : all.index;
  all.skips_cache = all.skips_cache || change.skips_cache;
  all.is_locked = all.is_locked && change.is_locked;
  return true;
}

std::vector<Action> Steps::actions() const
{
  std::vector<Action> actions(m_settings.begin(), m_settings.end());
  actions.insert(actions.end(), m_changes.begin(), m_changes.end());
  actions.insert(actions.end(), m_commands.begin(), m_commands.end());
  if (m_install) {
    actions.emplace_back(*m_install);
  }
  if (m_update) {
    actions.emplace_back(*m_update);
  }
  return actions;
}

FixPlan plan_for(const Evidence& evidence, const Findings& findings)
{
  FixPlan result;
  Steps steps;
  for (const Finding& finding : findings) {
    if (finding.severity != Severity::note) {
      const bool is_taken = is_wanted(evidence, finding) && steps.add(finding.fix);
      (is_taken ? result.addressed : result.left).push_back(finding);
    }
  }
  result.actions = steps.actions();
  return result;
}

} // namespace cuenv
