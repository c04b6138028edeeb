#include "finding/fix.hpp"

#include "util/format.hpp"

namespace cuenv {
namespace {

std::string toml_text(const Value& value)
{
  if (value.type != Value::Type::array) {
    return toml_string(value.text);
  }
  Strings items;
  for (const Value& item : value.items) {
    items.push_back(toml_text(item));
  }
  return "[" + join(items, ", ") + "]";
}

} // namespace

Fix Fix::by_setting(std::string key, Value value)
{
  return {{SetProfileKey{std::move(key), std::move(value)}}};
}

Fix Fix::then(Action action) const
{
  Fix longer = *this;
  longer.actions.push_back(std::move(action));
  return longer;
}

Fix Fix::then(const Fix& next) const
{
  Fix longer = *this;
  longer.actions.insert(longer.actions.end(), next.actions.begin(), next.actions.end());
  return longer;
}

Fix Fix::noting(std::string text) const
{
  return {actions, std::move(text)};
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
    if (const auto* command = std::get_if<RunCommand>(&action)) {
      commands.push_back(shell_words(command->argv));
      continue;
    }
    end_commands();
    if (const auto* setting = std::get_if<SetProfileKey>(&action)) {
      steps.push_back(
          sformat("set {} = {} in the profile", setting->key, toml_text(setting->value)));
    } else {
      steps.push_back(std::get<ByHand>(action).text);
    }
  }
  end_commands();
  return join(steps, ", then ") + (remark.empty() ? "" : "; " + remark);
}

} // namespace cuenv
