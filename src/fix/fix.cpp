#include "fix/fix.hpp"

#include "util/format.hpp"
#include "util/toml_edit.hpp"

namespace cuenv {
namespace {

constexpr std::string_view k_manual_names[] = {"administrator", "machine", "shell",    "project",
                                               "build",         "system",  "diagnosis"};
static_assert(std::size(k_manual_names) == static_cast<size_t>(Manual::diagnosis) + 1);

} // namespace

Fix Fix::by_setting(std::string key, Value value)
{
  return by(SetProfileKey{std::move(key), std::move(value)});
}

Fix Fix::by_asking(const std::string& task)
{
  Fix fix = by_hand(Manual::administrator, "ask the administrator to " + task);
  fix.admin_task = task;
  return fix;
}

Fix Fix::then(Action action) const
{
  Fix longer = *this;
  longer.actions.push_back(std::move(action));
  return longer;
}

Fix Fix::then(const Fix& next) const
{
  Fix longer = noting(next.remark);
  append(longer.actions, next.actions);
  return longer;
}

Fix Fix::noting(const std::string& text) const
{
  Fix longer = *this;
  longer.remark += remark.empty() || text.empty() ? text : "; " + text;
  return longer;
}

std::string Fix::text() const
{
  Strings steps;
  Strings commands; // those in a row are joined, so that they can be pasted as one
  const auto end_commands = [&] {
    if (!commands.empty()) {
      steps.push_back(sformat("run `{}`", join(commands, " && ")));
      commands.clear();
    }
  };
  for (const Action& action : actions) {
    append(commands, mapped(commands_of(action), shell_words));
    if (const auto* setting = std::get_if<SetProfileKey>(&action)) {
      end_commands();
      steps.push_back(
          sformat("set {} = {} in the profile", setting->key, toml_text(setting->value)));
    } else if (const auto* step = std::get_if<ByHand>(&action)) {
      end_commands();
      steps.push_back(step->text);
    }
  }
  end_commands();
  // A step that quotes lines of a file ends in a line break, and no line starts with a comma.
  return replace_all(join(steps, ", then "), "\n, then ", "\nthen ")
         + (remark.empty() ? "" : "; " + remark);
}

bool Fix::is_automatic() const
{
  return !actions.empty() && !std::holds_alternative<ByHand>(actions[0]);
}

std::vector<Strings> commands_of(const Action& action)
{
  std::vector<Strings> commands;
  if (const auto* change = std::get_if<ChangePackages>(&action)) {
    commands = change->commands_to_show();
  } else if (const auto* install = std::get_if<InstallToolchain>(&action)) {
    append(commands.emplace_back(Strings{"cuenv", "install"}), install->arguments);
  } else if (const auto* update = std::get_if<UpdateLock>(&action)) {
    commands.push_back({"cuenv", "lock", update->profile});
  } else if (const auto* stack = std::get_if<ClearExecutableStack>(&action)) {
    commands.push_back({"cuenv", "noexecstack", stack->library});
  } else if (const auto* command = std::get_if<RunCommand>(&action)) {
    commands.push_back(command->argv);
  }
  return commands;
}

std::string_view name_of(Manual reason)
{
  return k_manual_names[static_cast<size_t>(reason)];
}

std::optional<Manual> manual_named(std::string_view name)
{
  return enum_named<Manual>(k_manual_names, name);
}

} // namespace cuenv
