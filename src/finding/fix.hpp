#pragma once

#include "util/value.hpp"

#include <variant>

namespace cuenv {

struct RunCommand {
  Strings argv;
};

struct SetProfileKey {
  std::string key;
  Value value; // a string, or the whole new list
};

// What only a person can do.
struct ByHand {
  std::string text;
};

using Action = std::variant<RunCommand, SetProfileKey, ByHand>;

// One way to clear a finding. Its text is rendered from its actions, and never read back.
struct Fix {
  static Fix by_running(Strings argv) { return {{RunCommand{std::move(argv)}}}; }
  static Fix by_setting(std::string key, Value value);
  static Fix by_hand(std::string text) { return {{ByHand{std::move(text)}}}; }

  // This fix with one more action at its end.
  Fix then(Action action) const;
  // The same with all the actions of another.
  Fix then(const Fix& next) const;
  // This fix with a remark, such as "or set cuda_root".
  Fix noting(std::string text) const;
  // "run `a && b`, then set cuda = \"12\" in the profile; or use another build".
  std::string text() const;

  std::vector<Action> actions; // all of them are needed, in this order
  std::string remark;          // another way out, or what else is worth knowing
};

} // namespace cuenv
