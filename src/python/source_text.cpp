#include "python/source_text.hpp"

#include "util/value.hpp"

#include <array>

namespace cuenv {
namespace {

constexpr size_t k_longest_name = 200;
constexpr size_t k_tab_width = 8;

// The encoding that a comment on one of the first two lines declares, in lower case.
std::string declared_encoding(std::string_view source)
{
  for (int count = 0; count < 2; ++count) {
    const std::string_view line = trim(take_line(source), " \t\f");
    const std::string_view rest = after(line, "coding");
    if (line.starts_with('#') && rest.find_first_of(":=") == 0) {
      const std::string_view value = trim(rest.substr(1));
      return join(words(lowercase(value.substr(0, value.find_first_of(" \t;:"))), "-_"), "");
    }
  }
  return {};
}

// In these encodings the second byte of a character may be a backslash or a bracket.
void blank_double_bytes(std::string& source)
{
  const std::string encoding = declared_encoding(source);
  const bool is_shift_jis = encoding.starts_with("shiftjis")
                            || is_one_of(encoding, {"sjis", "cp932", "ms932", "mskanji"});
  const bool is_other =
      encoding.starts_with("gb") || encoding.starts_with("big5")
      || is_one_of(encoding, {"cp936", "ms936", "cp949", "cp950", "ms950", "johab"});
  for (size_t index = 0; (is_shift_jis || is_other) && index + 1 < source.size(); ++index) {
    const auto byte = static_cast<unsigned char>(source[index]);
    const bool is_half_width_kana = is_shift_jis && byte >= 0xa0 && byte <= 0xdf;
    if (byte >= 0x81 && !is_half_width_kana && source[index + 1] != '\n') {
      source[++index] = '\x80';
    }
  }
}

// Takes the string at the start of `source`, and returns what stands for it.
std::string take_string(std::string_view& source)
{
  const std::string_view quote =
      source.substr(0, source.starts_with(std::string(3, source[0])) ? 3 : 1);
  size_t end = quote.size();
  while (end < source.size() && !source.substr(end).starts_with(quote)
         && (quote.size() == 3 || source[end] != '\n')) {
    end += source[end] == '\\' ? 2 : 1;
  }
  const std::string_view content = source.substr(quote.size(), end - quote.size());
  const bool is_closed = source.substr(std::min(end, source.size())).starts_with(quote);
  source.remove_prefix(std::min(end + (is_closed ? quote.size() : 0), source.size()));
  const bool is_kept =
      content.size() <= k_longest_name && (is_list_of_devices(content) || is_word(content, "._-"));
  return "'" + std::string(is_kept ? content : "?") + "'";
}

// Takes the white space at the start of a line, and returns its width as Python counts it.
size_t take_indent(std::string_view& source)
{
  size_t width = 0;
  for (; source.substr(0, 1).find_first_of(" \t\f") == 0; source.remove_prefix(1)) {
    const size_t wider = source[0] == ' ' ? width + 1 : (width / k_tab_width + 1) * k_tab_width;
    width = source[0] == '\f' ? 0 : wider;
  }
  return width;
}

// The Python that a line of a cell comes to. Nothing if IPython takes the line for itself.
std::optional<std::string> python_in(const std::string& line)
{
  const std::string_view text = trim(line);
  const std::string indent(before(line, "%"));
  if (text.starts_with("%time ")) {
    return indent + std::string(trim(after(text, " ")));
  }
  if (const Strings parts = words(text); text.starts_with("%run ") && parts[1].ends_with(".py")) {
    return indent + "import " + replace_all(before(parts[1], ".py"), "/", ".");
  }
  // A magic's result may be assigned, as in `files = !ls`.
  const std::string_view command =
      is_word(trim(before(text, "=")), "_") ? trim(after(text, "=")) : text;
  return command.starts_with('%') || command.starts_with('!') ? std::nullopt : std::optional(line);
}

} // namespace

bool extends_search_path(std::string_view source)
{
  return std::ranges::any_of(
      std::array{"sys.path.append(", "sys.path.insert(", "sys.path.extend(", "addsitedir("},
      [source](const char* call) { return has(source, call); });
}

bool is_list_of_devices(std::string_view content)
{
  return !content.starts_with(',')
         && content.find_first_not_of("0123456789,") == std::string_view::npos;
}

std::string code_of(std::string_view text)
{
  text.remove_prefix(text.starts_with("\xef\xbb\xbf") ? 3 : 0);
  std::string plain = replace_all(replace_all(text, "\r\n", "\n"), "\r", "\n");
  blank_double_bytes(plain);
  std::string_view source = plain;
  std::string code(take_indent(source), ' ');
  int depth = 0;
  while (!source.empty()) {
    const char c = source[0];
    if (c == '#') {
      source.remove_prefix(std::min(source.find('\n'), source.size()));
    } else if (c == '"' || c == '\'') {
      code += take_string(source);
    } else if (source.starts_with("\\\n")) {
      source.remove_prefix(2);
      code += code.empty() || code.back() == '\n' ? "" : " ";
    } else if (c == '\n' && depth == 0) {
      source.remove_prefix(1);
      code += '\n';
      code.append(take_indent(source), ' ');
    } else {
      const bool opens = c == '(' || c == '[' || c == '{';
      const bool closes = c == ')' || c == ']' || c == '}';
      depth = std::max(0, depth + static_cast<int>(opens) - static_cast<int>(closes));
      code += c == '\n' || c == '\t' || c == '\f' ? ' ' : c;
      source.remove_prefix(1);
    }
  }
  return code;
}

std::optional<Notebook> Notebook::parse(std::string_view json)
{
  const Value document = parse_json(json);
  if (document["cells"].type != Value::Type::array) {
    return std::nullopt;
  }
  Notebook notebook{.kernel = document["metadata"]["kernelspec"]["name"].text};
  for (const Value& cell : document["cells"].items) {
    const std::string source = cell["source"].text + join(cell["source"].texts(), "");
    const Strings tags = cell["metadata"]["tags"].texts();
    const std::string_view magic = trim(source).starts_with("%%") ? trim(source).substr(2) : "";
    const bool is_python =
        magic.empty() || magic.starts_with("time") || magic.starts_with("capture");
    if (cell["cell_type"].text != "code" || contains(tags, "raises-exception")
        || contains(tags, "skip-execution")) {
      continue;
    }
    for (const std::string& line : split(source, "\n")) {
      const std::optional<std::string> python = is_python ? python_in(line) : std::nullopt;
      notebook.installs_packages |= !python && has(line, " install ");
      notebook.source += python.value_or("") + "\n";
    }
  }
  return notebook;
}

} // namespace cuenv
