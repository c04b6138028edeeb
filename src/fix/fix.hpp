#pragma once

#include "install/package_change.hpp"
#include "util/value.hpp"

#include <variant>

namespace cuenv {

// `cuenv install`.
struct InstallToolchain {
  Strings arguments; // the profile, and a command that tells what is needed
};

// `cuenv lock`.
struct UpdateLock {
  std::string profile;
};

// `cuenv noexecstack`.
struct ClearExecutableStack {
  std::string library;
};

struct RunCommand {
  Strings argv;
};

struct SetProfileKey {
  std::string key;
  Value value; // a string, a truth value, or the whole new list
};

// Why a step is left to a person. docs/fixing.md lists these.
enum class Manual { administrator, machine, shell, project, build, system, diagnosis };

struct ByHand {
  Manual reason;
  std::string text;
};

using Action = std::variant<ChangePackages, InstallToolchain, UpdateLock, ClearExecutableStack,
                            RunCommand, SetProfileKey, ByHand>;

// One way to clear a finding. Its text is rendered from its actions, and never read back.
struct Fix {
  static Fix by(Action action) { return {{std::move(action)}}; }
  static Fix by_running(Strings argv) { return by(RunCommand{std::move(argv)}); }
  static Fix by_setting(std::string key, Value value);
  static Fix by_hand(Manual reason, std::string text)
  {
    return by(ByHand{reason, std::move(text)});
  }
  // "ask the administrator to `task`".
  static Fix by_asking(const std::string& task);

  // This fix with one more action at its end.
  Fix then(Action action) const;
  // The same with all the actions of another.
  Fix then(const Fix& next) const;
  // This fix with one more remark, such as "or set cuda_root".
  Fix noting(const std::string& text) const;
  // "run `a && b`, then set cuda = \"12\" in the profile; or use another build".
  std::string text() const;

  template <typename Kind>
  const Kind* first() const
  {
    for (const Action& action : actions) {
      if (const auto* found = std::get_if<Kind>(&action)) {
        return found;
      }
    }
    return nullptr;
  }
  // Whether `cuenv fix` can start on it: no step by hand comes first.
  bool is_automatic() const;

  std::vector<Action> actions; // all of them are needed, in this order
  std::string remark;          // another way out, or what else is worth knowing
  std::string admin_task;      // what an administrator could do about it: "reboot"
  bool depends_on_gpu = false; // it names a build, and another may suit the GPU better
};

// The commands that make up an action; none for a profile's key or a step by hand.
std::vector<Strings> commands_of(const Action& action);
std::string_view name_of(Manual reason);
std::optional<Manual> manual_named(std::string_view name);

} // namespace cuenv
