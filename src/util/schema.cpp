#include "util/schema.hpp"

#include "util/error.hpp"
#include "util/format.hpp"

namespace cuenv {

using Type = Value::Type;

std::string_view describe(Type type)
{
  constexpr std::string_view k_names[] = {"nothing", "a boolean", "a whole number", "a number",
                                          "a date",  "a string",  "a list",         "a table"};
  return k_names[static_cast<size_t>(type)];
}

void throw_at(const std::string& file, const Value& value, const std::string& cause,
              const std::string& fix)
{
  throw bad_input(sformat("{}:{}: {}", file, std::max(value.line, 1), cause), fix);
}

void expect_type(const std::string& file, const Value& value, Type type, std::string_view example)
{
  if (value.type != type) {
    throw_at(file, value,
             sformat("{} must be {}, not {}", value.key, describe(type), describe(value.type)),
             sformat("write {} = {}", value.key, example));
  }
}

void expect_format(const std::string& file, const Value& version, int newest)
{
  if (version.is_null()) {
    return;
  }
  expect_type(file, version, Type::integer, std::to_string(newest));
  if (const int64_t number = parse_integer(version.text).value_or(0);
      number < 1 || number > newest) {
    throw_at(
        file, version,
        sformat("this file has format version {}, and this cuenv reads version {}", number, newest),
        number < 1 ? sformat("write version = {}", newest) : "upgrade cuenv to a newer release");
  }
}

} // namespace cuenv
