// TOML has several ways to write one table. An edit is tried for each, and the first is taken that
// parses to what is wanted.

#include "util/toml_edit.hpp"

#include "util/error.hpp"
#include "util/format.hpp"

#include <ranges>

namespace cuenv {
namespace {

// Columns count code points, and neither they nor lines count a byte order mark.
size_t offset_of(std::string_view text, int line, int column)
{
  size_t at = text.starts_with("\xef\xbb\xbf") ? 3 : 0;
  for (; line > 1 && at < text.size(); --line) {
    at = std::min(text.find('\n', at), text.size() - 1) + 1;
  }
  for (; column > 1 && at < text.size(); --column) {
    do {
      ++at;
    } while (at < text.size() && (text[at] & 0xc0) == 0x80);
  }
  return at;
}

size_t start_of(std::string_view text, const Value& value)
{
  return offset_of(text, value.line, value.column);
}

size_t end_of(std::string_view text, const Value& value)
{
  return offset_of(text, value.end_line, value.end_column);
}

std::string inserted(std::string text, size_t at, const std::string& addition)
{
  return text.insert(std::min(at, text.size()), addition);
}

// `lines`, in the text's own line endings, after the line of this number.
std::string inserted_below(const std::string& text, int line, const std::string& lines)
{
  const size_t at = offset_of(text, line + 1, 1);
  const bool ends_open = at == text.size() && !text.empty() && !text.ends_with('\n');
  return inserted(
      text, at,
      replace_all((ends_open ? "\n" : "") + lines, "\n", has(text, "\r\n") ? "\r\n" : "\n"));
}

// The items of an inline table or a list, with more after them.
std::string with_more_items(const std::string& text, const Value& container,
                            const std::string& more)
{
  const auto last = std::ranges::max_element(container.items, {}, [](const Value& item) {
    return std::pair(item.end_line, item.end_column);
  });
  return last == container.items.end() ? inserted(text, start_of(text, container) + 1, more)
                                       : inserted(text, end_of(text, *last), ", " + more);
}

Strings ways_to_change(const std::string& text, const Value& old, const Value& value)
{
  if (old.type == Value::Type::array && value.type == Value::Type::array) {
    const std::string list = toml_text(value);
    return {with_more_items(text, old, list.substr(1, list.size() - 2))};
  }
  return {text.substr(0, start_of(text, old)) + toml_text(value) + text.substr(end_of(text, old))};
}

Strings ways_to_add(const std::string& text, const Value& table, const Strings& path,
                    const std::string& assignment)
{
  const Strings keys = mapped(path, toml_key);
  int last_line = path.empty() ? 0 : table.line;
  for (const Value& member : table.items) {
    last_line =
        member.type == Value::Type::table ? last_line : std::max(last_line, member.end_line);
  }
  Strings ways;
  if (!table.is_null()) {
    // Below a header the key stands alone. Among dotted keys it needs some of the path.
    std::string dotted_path;
    ways.push_back(inserted_below(text, last_line, assignment + "\n"));
    for (const std::string& key : std::views::reverse(keys)) {
      dotted_path.insert(0, key + ".");
      ways.push_back(inserted_below(text, last_line, dotted_path + assignment + "\n"));
    }
    ways.push_back(with_more_items(text, table, assignment));
  }
  ways.push_back(inserted_below(
      text, INT32_MAX - 1,
      sformat("{}[{}]\n{}\n", text.empty() ? "" : "\n", join(keys, "."), assignment)));
  return ways;
}

// Sets a member, keeping the order by key in which a parsed table has them.
Value& member_of(Value& table, const std::string& key)
{
  const auto place = std::ranges::lower_bound(table.items, key, {}, &Value::key);
  if (place != table.items.end() && place->key == key) {
    return *place;
  }
  Value member = Value::table();
  member.key = key;
  return *table.items.insert(place, std::move(member));
}

bool are_alike(const Value& a, const Value& b)
{
  return a.type == b.type && a.key == b.key && a.text == b.text
         && std::ranges::equal(a.items, b.items, are_alike);
}

} // namespace

std::optional<std::string> with_toml_key(const std::string& text, const std::string& file,
                                         const Strings& path, const std::string& key,
                                         const Value& value)
{
  if (has(text, "\r") && !has(text, "\n")) {
    const auto edited = with_toml_key(replace_all(text, "\r", "\n"), file, path, key, value);
    return edited ? std::optional(replace_all(*edited, "\n", "\r")) : std::nullopt;
  }
  const Value root = parse_toml(text, file);
  Value wanted = root;
  const Value* table = &root;
  Value* wanted_table = &wanted;
  for (const std::string& part : path) {
    table = &(*table)[part];
    wanted_table = &member_of(*wanted_table, part);
  }
  const Value& old = (*table)[key];
  Value& member = member_of(*wanted_table, key);
  member = value;
  member.key = key;
  if (old.type == Value::Type::array && value.type == Value::Type::array) {
    member.items.insert(member.items.begin(), old.items.begin(), old.items.end());
  }

  const std::string assignment = sformat("{} = {}", toml_key(key), toml_text(value));
  for (const std::string& way : old.is_null() ? ways_to_add(text, *table, path, assignment)
                                              : ways_to_change(text, old, value)) {
    try {
      if (are_alike(parse_toml(way, file), wanted)) {
        return way;
      }
    } catch (const Error&) {
      continue; // the table is written in another way
    }
  }
  return std::nullopt;
}

std::string toml_text(const Value& value)
{
  if (value.type == Value::Type::boolean) {
    return value.text;
  }
  if (value.type != Value::Type::array) {
    return toml_string(value.text);
  }
  return "[" + join(mapped(value.items, toml_text), ", ") + "]";
}

} // namespace cuenv
