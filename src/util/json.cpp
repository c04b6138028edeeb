#include "util/format.hpp"
#include "util/unicode.hpp"
#include "util/value.hpp"

#include <nlohmann/json.hpp>

#include <charconv>
#include <sstream>
#include <utility>

namespace cuenv {
namespace {

using Json = nlohmann::ordered_json;

constexpr size_t k_escape_size = 6; // of \uXXXX

Json from_value(const Value& value)
{
  switch (value.type) {
  case Value::Type::null:
    return nullptr;
  case Value::Type::boolean:
    return value.text == "true";
  case Value::Type::integer:
    return parse_integer(value.text).value_or(0);
  case Value::Type::real:
    return strtod(value.text.c_str(), nullptr);
  case Value::Type::array: {
    Json array = Json::array();
    for (const Value& item : value.items) {
      array.push_back(from_value(item));
    }
    return array;
  }
  case Value::Type::table: {
    Json object = Json::object();
    for (const Value& member : value.items) {
      object[protect_stray_bytes(member.key)] = from_value(member);
    }
    return object;
  }
  default:
    return protect_stray_bytes(value.text);
  }
}

// As Python does, a stray byte is written as a lone surrogate, from \udc80 to \udcff. The library
// neither writes nor reads those, so it is given the bytes' stand-ins.
std::string with_byte_escapes(std::string_view json)
{
  std::string escaped;
  while (!json.empty()) {
    const std::string_view character = first_character(json);
    const std::string bytes = character.size() == 4 ? restore_stray_bytes(character) : "";
    if (bytes.size() == 1) {
      escaped +=
          sformat("\\udc{:02x}", static_cast<unsigned>(static_cast<unsigned char>(bytes[0])));
    } else {
      escaped += character;
    }
    json.remove_prefix(character.size());
  }
  return escaped;
}

// The number of the \uXXXX at the start of `text`; 0 if there is none.
unsigned escape_at(std::string_view text)
{
  unsigned number = 0;
  if (text.size() >= k_escape_size && text.starts_with("\\u")) {
    std::from_chars(&text[2], &text[2] + 4, number, 16);
  }
  return number;
}

std::string without_byte_escapes(std::string_view json)
{
  std::string plain;
  while (has(json, "\\")) {
    plain += before(json, "\\");
    json.remove_prefix(json.find('\\'));
    const unsigned number = escape_at(json);
    const bool is_byte = number >= 0xdc80 && number <= 0xdcff;
    const bool starts_pair = number >= 0xd800 && number <= 0xdbff;
    const std::string_view escape =
        json.substr(0, is_byte ? k_escape_size : 2 + (starts_pair ? k_escape_size : 0));
    plain += is_byte ? protect_stray_bytes(std::string(1, static_cast<char>(number & 0xff)))
                     : std::string(escape);
    json.remove_prefix(escape.size());
  }
  return plain.append(json);
}

// Builds a document as the parser goes, and stops it at the limits. The library's own tree would
// take quadratic time over the keys of one object.
class Builder final : public nlohmann::json_sax<Json> {
public:
  Value take_document() { return std::move(m_open[0].items[0]); }

  bool null() override { return add({}); }
  bool boolean(bool value) override { return add(value); }
  bool number_integer(number_integer_t value) override { return add(value); }
  bool number_unsigned(number_unsigned_t value) override { return add(value); }
  bool string(string_t& value) override { return add(restore_stray_bytes(value)); }
  bool binary(binary_t& /*value*/) override { return false; }
  bool start_object(size_t /*size*/) override { return open(Value::table()); }
  bool start_array(size_t /*size*/) override { return open(Value::array()); }
  bool end_object() override { return close(); }
  bool end_array() override { return close(); }

  bool number_float(number_float_t /*value*/, const string_t& written) override
  {
    Value value = written;
    value.type = Value::Type::real;
    return add(std::move(value));
  }

  bool key(string_t& name) override
  {
    m_key = restore_stray_bytes(name);
    return true;
  }

  bool parse_error(size_t /*position*/, const std::string& /*token*/,
                   const Json::exception& /*error*/) override
  {
    return false;
  }

  // The limit on values holds for all the documents of a text together.
  void start_document() { m_open.assign(1, Value::array()); }

private:
  bool add(Value value)
  {
    m_open.back().set(std::exchange(m_key, {}), std::move(value));
    return ++m_values <= k_most_json_values;
  }

  bool open(Value container)
  {
    container.key = std::exchange(m_key, {});
    m_open.push_back(std::move(container));
    return m_open.size() <= k_deepest_json + 1;
  }

  bool close()
  {
    Value container = std::move(m_open.back());
    m_open.pop_back();
    m_key = std::move(container.key);
    return add(std::move(container));
  }

  std::vector<Value> m_open; // the first only holds the document
  std::string m_key;         // of the next value
  size_t m_values = 0;
};

} // namespace

std::string to_json(const Value& value)
{
  return with_byte_escapes(from_value(value).dump(2)) + "\n";
}

std::optional<std::vector<Value>> parse_json_documents(std::string_view text)
{
  std::vector<Value> documents;
  std::istringstream stream(without_byte_escapes(text));
  Builder builder;
  while (!(stream >> std::ws).eof()) {
    builder.start_document();
    if (!Json::sax_parse(stream, &builder, Json::input_format_t::json, /*strict=*/false)) {
      return std::nullopt;
    }
    documents.push_back(builder.take_document());
  }
  return documents;
}

Value parse_json(std::string_view text)
{
  std::optional<std::vector<Value>> documents = parse_json_documents(text);
  return documents && documents->size() == 1 ? std::move(documents->front()) : Value();
}

} // namespace cuenv
