#include "util/unicode.hpp"

#include "util/format.hpp"
#include "util/text.hpp"

namespace cuenv {
namespace {

// U+10FE80 to U+10FEFF stand for the bytes 0x80 to 0xff. This is how each of them starts.
constexpr std::string_view k_stand_in_lead = "\xf4\x8f";
constexpr char32_t k_stand_in_base = 0x10fe00;

struct Character {
  bool is_stand_in() const
  {
    return code >= k_stand_in_base + 0x80 && code <= k_stand_in_base + 0xff;
  }

  char32_t code = 0;
  size_t size = 1;
  bool is_stray = false;
};

Character decode(std::string_view text)
{
  const auto lead = static_cast<unsigned char>(text[0]);
  const Character stray{.code = lead, .is_stray = true};
  if (lead < 0x80) {
    return {lead};
  }
  const size_t size = 2 + (lead >= 0xe0 ? 1 : 0) + (lead >= 0xf0 ? 1 : 0);
  if (lead < 0xc0 || lead > 0xf4 || text.size() < size) {
    return stray;
  }
  char32_t code = lead & (0x7fU >> size);
  for (const char c : text.substr(1, size - 1)) {
    if ((c & 0xc0) != 0x80) {
      return stray;
    }
    code = code << 6 | (static_cast<unsigned char>(c) & 0x3fU);
  }
  constexpr char32_t k_least_of_size[] = {0, 0, 0x80, 0x800, 0x10000};
  const bool is_surrogate = code >= 0xd800 && code <= 0xdfff;
  return code < k_least_of_size[size] || is_surrogate || code > 0x10ffff ? stray
                                                                         : Character{code, size};
}

// `change` is given each character with its bytes, and returns what takes its place.
template <typename Change>
std::string map_characters(std::string_view text, const Change& change)
{
  if (std::ranges::all_of(text, [](char c) { return (c & 0x80) == 0; })) {
    return std::string(text);
  }
  std::string result;
  while (!text.empty()) {
    const Character character = decode(text);
    result += change(character, std::string(text.substr(0, character.size)));
    text.remove_prefix(character.size);
  }
  return result;
}

std::string stand_ins_for(std::string_view bytes)
{
  std::string text;
  for (const char c : bytes) {
    const auto byte = static_cast<unsigned char>(c);
    text += k_stand_in_lead;
    text += static_cast<char>(0xb8 | byte >> 6);
    text += static_cast<char>(0x80 | (byte & 0x3f));
  }
  return text;
}

// 0 for a character that stands for none.
char ascii_form_of(char32_t code)
{
  constexpr char32_t k_full_width_offset = 0xfee0;
  if (code > k_full_width_offset + ' ' && code <= k_full_width_offset + '~') {
    return static_cast<char>(code - k_full_width_offset);
  }
  constexpr std::pair<std::u32string_view, char> k_forms[] = {
      {U"\u201c\u201d\u201e\u300c\u300d\u300e\u300f", '"'},
      {U"\u2018\u2019", '\''},
      {U"\u3010", '['},
      {U"\u3011", ']'},
      {U"\u300a", '<'},
      {U"\u300b", '>'},
      {U"\u3002", '.'},
      {U"\u3001", ','},
      {U"\u3000", ' '},
  };
  for (const auto& [forms, ascii] : k_forms) {
    if (forms.find(code) != std::u32string_view::npos) {
      return ascii;
    }
  }
  return 0;
}

bool is_control(char32_t code)
{
  const bool reorders_text =
      (code >= 0x202a && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
  return (code < ' ' && code != '\n' && code != '\t') || (code >= 0x7f && code <= 0x9f)
         || reorders_text;
}

} // namespace

std::string protect_stray_bytes(std::string_view bytes)
{
  return map_characters(bytes, [](const Character& character, const std::string& own) {
    return character.is_stray || character.is_stand_in() ? stand_ins_for(own) : own;
  });
}

std::string restore_stray_bytes(std::string_view text)
{
  if (!has(text, k_stand_in_lead)) {
    return std::string(text);
  }
  return map_characters(text, [](const Character& character, const std::string& own) {
    return character.is_stand_in()
               ? std::string(1, static_cast<char>(character.code - k_stand_in_base))
               : own;
  });
}

std::string as_valid_utf8(std::string_view bytes)
{
  return map_characters(bytes, [](const Character& character, const std::string& own) {
    return character.is_stray || character.is_stand_in() ? "\ufffd" : own;
  });
}

std::string with_controls_escaped(std::string_view text)
{
  std::string escaped;
  while (!text.empty()) {
    const auto [code, size, is_stray] = decode(text);
    if (is_control(code)) {
      escaped += sformat("\\u{:04x}", static_cast<unsigned>(is_stray ? 0xdc00 + code : code));
    } else {
      escaped += text.substr(0, size);
    }
    text.remove_prefix(size);
  }
  return escaped;
}

std::string fold_to_ascii(std::string_view text)
{
  return map_characters(text, [](const Character& character, const std::string& own) {
    const char ascii = ascii_form_of(character.code);
    return ascii == 0 ? own : std::string(1, ascii);
  });
}

std::string_view first_character(std::string_view text)
{
  return text.substr(0, decode(text).size);
}

} // namespace cuenv
