#include "shell/diff.hpp"

#include "host/cache_file.hpp"
#include "host/directories.hpp"
#include "util/format.hpp"
#include "util/record.hpp"
#include "util/sha256.hpp"

#include <charconv>

namespace cuenv {
namespace {

constexpr int k_diff_format = 1;

using Text = std::optional<std::string>;

// The entries of `from` that `other` lacks; one listed twice counts twice.
Strings without(Strings from, const Strings& other)
{
  for (const std::string& entry : other) {
    if (const auto found = std::ranges::find(from, entry); found != from.end()) {
      from.erase(found);
    }
  }
  return from;
}

Text undo_list(const Text& earlier, const Text& written, const Text& now,
               std::string_view separator)
{
  const Strings before = words(earlier.value_or(""), separator);
  const Strings after = words(written.value_or(""), separator);
  Strings entries = without(split(now.value_or(""), separator), without(after, before));
  // What was taken out goes back in front of the first entry that used to follow it.
  for (const std::string& removed : without(before, after)) {
    const auto next = std::find_first_of(entries.begin(), entries.end(),
                                         std::ranges::find(before, removed), before.end());
    if (!contains(entries, removed)) {
      entries.insert(next, removed);
    }
  }
  return entries.empty() && (!earlier || !now) ? Text() : Text(join(entries, separator));
}

// Stands before the name of a variable whose values are not in the note.
constexpr std::string_view k_sealed = "#";

Text seal(const std::string& name, const Text& value)
{
  return value ? Text(Sha256(name + "=" + *value).base64()) : std::nullopt;
}

// Returns the file's path. It lies in the home, which a job on another node sees too, or else where
// the caches of a user with no home to write to are.
Text put_aside(Host& host, const std::string& name, const Text& value)
{
  const std::string state = state_home(host);
  for (const std::string& directory :
       {state.empty() ? "" : state + "/cuenv", cache_directory(host)}) {
    if (value && !directory.empty()) {
      std::string path = sformat("{}/variables/{}", directory, *seal(name, value));
      write_cache_file(path, *value);
      if (read_cache_file(path) == value) {
        return path;
      }
    }
  }
  return std::nullopt;
}

struct Change {
  bool is_as_written(const Text& now) const
  {
    return (is_sealed ? seal(name, now) : now) == written;
  }
  Text earlier_value() const { return is_sealed && earlier ? read_cache_file(*earlier) : earlier; }

  std::string name;
  Text earlier;
  Text written;
  bool is_sealed = false;
};

std::vector<Change> recorded_in(const Environment& environment)
{
  const std::string bytes = from_printable(environment.text(k_state_variable));
  RecordReader state(bytes);
  std::vector<Change> changes;
  for (const bool is_known = state.number() == k_diff_format; is_known && state.more();) {
    Change change{std::string(state.text()), state.maybe(), state.maybe()};
    change.is_sealed = change.name.starts_with(k_sealed);
    change.name.erase(0, change.is_sealed ? k_sealed.size() : 0);
    if (state.ok() && is_variable_name(change.name)) {
      changes.push_back(std::move(change));
    }
  }
  return changes;
}

} // namespace

const Strings& build_search_paths()
{
  static const Strings names{"CPATH",
                             "C_INCLUDE_PATH",
                             "CPLUS_INCLUDE_PATH",
                             "LIBRARY_PATH",
                             "LD_RUN_PATH",
                             "CMAKE_PREFIX_PATH",
                             "CMAKE_INCLUDE_PATH",
                             "CMAKE_LIBRARY_PATH",
                             "CMAKE_PROGRAM_PATH",
                             "PKG_CONFIG_PATH"};
  return names;
}

std::string_view separator_of(const std::string& name)
{
  if (is_one_of(name, {"PATH", "LD_LIBRARY_PATH", "LD_AUDIT", "GLIBC_TUNABLES"})
      || contains(build_search_paths(), name)) {
    return ":";
  }
  return name == "XLA_FLAGS" ? " " : "";
}

Environment::Changes additions_to(const Environment& inherited, const Environment::Changes& changes)
{
  Environment::Changes additions;
  for (const auto& [name, value] : changes) {
    const std::string_view separator = separator_of(name);
    if (separator.empty()) {
      additions[name] = value;
      continue;
    }
    const Strings theirs = words(inherited.text(name), separator);
    Strings entries = words(value.value_or(""), separator);
    std::erase_if(entries, [&](const std::string& entry) { return contains(theirs, entry); });
    if (!entries.empty()) {
      additions[name] = join(entries, separator);
    }
  }
  return additions;
}

std::string to_printable(std::string_view bytes)
{
  std::string text;
  for (const char c : bytes) {
    if (is_word({&c, 1}, "/:=._-,+")) {
      text += c;
    } else {
      text += sformat("@{:02x}", static_cast<unsigned>(static_cast<unsigned char>(c)));
    }
  }
  return text;
}

std::string from_printable(std::string_view text)
{
  std::string bytes;
  while (!text.empty()) {
    const bool is_escape = text[0] == '@' && text.size() >= 3;
    auto byte = static_cast<unsigned char>(text[0]);
    if (is_escape) {
      std::from_chars(&text[1], &text[1] + 2, byte, 16);
    }
    bytes += static_cast<char>(byte);
    text.remove_prefix(is_escape ? 3 : 1);
  }
  return bytes;
}

void record_changes(Host& host, const Environment& before, const Environment::Changes& variables,
                    Environment& after)
{
  RecordWriter state;
  state.number(k_diff_format);
  for (const auto& [name, value] : after.changes()) {
    const Text earlier = before.get(name);
    if (earlier == value || name == k_state_variable) {
      continue;
    }
    if (variables.contains(name) && separator_of(name).empty()) {
      state.text(sformat("{}{}", k_sealed, name));
      state.maybe(put_aside(host, name, earlier)).maybe(seal(name, value));
    } else {
      state.text(name).maybe(earlier).maybe(value);
    }
  }
  after.set(k_state_variable, to_printable(state.bytes()));
}

Environment undo_changes(const Environment& environment)
{
  Environment undone = environment;
  if (environment.get(k_hook_variable)) {
    undone.set(k_hook_variable, std::nullopt);
  }
  if (environment.get(k_state_variable)) {
    undone.set(k_state_variable, std::nullopt);
  }
  for (const Change& change : recorded_in(environment)) {
    const std::string& name = change.name;
    if (const Text now = environment.get(name); change.is_as_written(now)) {
      undone.set(name, change.earlier_value());
    } else if (const std::string_view separator = separator_of(name); !separator.empty()) {
      undone.set(name, undo_list(change.earlier, change.written, now, separator));
    }
  }
  return undone;
}

Environment::Changes overridden_in(const Environment& environment)
{
  Environment::Changes overridden;
  for (const Change& change : recorded_in(environment)) {
    if (const Text now = environment.get(change.name);
        !change.is_as_written(now) && separator_of(change.name).empty()) {
      overridden[change.name] = now;
    }
  }
  return overridden;
}

Strings added_to_path(const Environment& environment)
{
  Strings added;
  for (const auto& [name, earlier, written, is_sealed] : recorded_in(environment)) {
    if (name == "PATH") {
      const Strings theirs = words(earlier.value_or(""), ":");
      added = words(written.value_or(""), ":");
      std::erase_if(added, [&](const std::string& entry) { return contains(theirs, entry); });
    }
  }
  return added;
}

Environment::Changes pending_changes(Host& host, const Environment& after)
{
  Environment::Changes changes = after.changes();
  std::erase_if(changes, [&](const auto& change) {
    return host.environment().get(change.first) == change.second;
  });
  return changes;
}

} // namespace cuenv
