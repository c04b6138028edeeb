#pragma once

#include "util/text.hpp"

#include <concepts>

// One tree for JSON and TOML, which keeps both libraries out of every other file.

namespace cuenv {

struct Value {
  enum class Type { null, boolean, integer, real, date, string, array, table };

  Value() = default;
  Value(std::string value) : type(Type::string), text(std::move(value)) {}
  Value(std::string_view value) : Value(std::string(value)) {}
  Value(const char* value) : Value(std::string(value)) {}
  Value(bool value) : type(Type::boolean), text(value ? "true" : "false") {}
  Value(std::integral auto value) : type(Type::integer), text(std::to_string(value)) {}
  Value(const Strings& values);

  static Value array();
  // What `convert` makes of each of `sources`.
  static Value array_of(const auto& sources, const auto& convert)
  {
    Value list = array();
    for (const auto& source : sources) {
      list.add(convert(source));
    }
    return list;
  }
  static Value table();
  // Null for an empty text.
  static Value or_null(const std::string& value);

  // Adds a member to a table.
  Value& set(std::string name, Value value);
  // Adds an item to an array.
  Value& add(Value value);
  // A table's member; null if there is none.
  const Value& operator[](std::string_view name) const;
  // The text of each item of an array.
  Strings texts() const;
  bool is_null() const { return type == Type::null; }

  Type type = Type::null;
  std::string text;         // a scalar; a real number is kept as it was written
  std::vector<Value> items; // an array's items or a table's members
  std::string key;          // set in a table's member
  // Where it stands in TOML: its first character, and the one after its last.
  int line = 0;
  int column = 0;
  int end_line = 0;
  int end_column = 0;
};

// A byte that is not UTF-8 is written as Python would, \udce9 for 0xe9, and is read back as it was.
std::string to_json(const Value& value);

constexpr size_t k_deepest_json = 256;
constexpr size_t k_most_json_values = 2'000'000;
// Each of the documents that follow one another in `text`; nothing if any is malformed, or if the
// text is past those limits.
std::optional<std::vector<Value>> parse_json_documents(std::string_view text);
// Null unless `text` is one JSON document.
Value parse_json(std::string_view text);

// Whether others may read what a file holds.
enum class Secrecy { open, secret };

// Throws bad input that names `file` and the line. It quotes the line too, unless the file is
// secret or the line sets a variable.
Value parse_toml(std::string_view text, const std::string& file, Secrecy secrecy = Secrecy::open);

std::string toml_string(std::string_view text);
// Quoted only where it has to be.
std::string toml_key(std::string_view name);

} // namespace cuenv
