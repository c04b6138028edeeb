#pragma once

#include "util/value.hpp"

// Errors for a TOML file that parses but says the wrong thing.

namespace cuenv {

// "a string", "a list".
std::string_view describe(Value::Type type);

// Bad input at the line of `value` in `file`.
[[noreturn]] void throw_at(const std::string& file, const Value& value, const std::string& cause,
                           const std::string& fix);
// Throws unless `value` has the type; `example` shows a good one.
void expect_type(const std::string& file, const Value& value, Value::Type type,
                 std::string_view example);
// Throws unless a stored file's `version` key is absent or at most `newest`.
void expect_format(const std::string& file, const Value& version, int newest);

} // namespace cuenv
