#include "util/value.hpp"

namespace cuenv {

Value::Value(const Strings& values) : type(Type::array), items(values.begin(), values.end()) {}

Value Value::array()
{
  return Strings();
}

Value Value::table()
{
  Value value;
  value.type = Type::table;
  return value;
}

Value Value::or_null(const std::string& value)
{
  return value.empty() ? Value() : Value(value);
}

Value& Value::set(std::string name, Value value)
{
  value.key = std::move(name);
  return add(std::move(value));
}

Value& Value::add(Value value)
{
  items.push_back(std::move(value));
  return *this;
}

Strings Value::texts() const
{
  return mapped(items, &Value::text);
}

const Value& Value::operator[](std::string_view name) const
{
  static const Value null;
  const Value* member = find_by(items, &Value::key, name);
  return member ? *member : null;
}

} // namespace cuenv
