#include "job/shell_script.hpp"

#include <set>
#include <utility>

namespace cuenv {
namespace {

constexpr size_t k_largest_script = size_t{1} << 20;
constexpr std::string_view k_word_ends = " \t\r\n;&|<>()";

// Whether a command in front of && is a step of the job, and not a test.
bool is_expected_to_succeed(const Strings& words)
{
  return !words.empty()
         && (is_one_of(words[0], {"cd", "source", ".", "export", "set", "mkdir", "echo"})
             || words[0].starts_with("python"));
}

// From just inside "$(" to just past its ")".
std::string_view take_substitution(std::string_view& rest)
{
  const std::string_view start = rest;
  for (size_t depth = 1; depth > 0 && !rest.empty(); rest.remove_prefix(1)) {
    depth += rest[0] == '(' ? 1 : 0;
    depth -= rest[0] == ')' ? 1 : 0;
  }
  return start.substr(0, start.size() - rest.size());
}

class ScriptReader {
public:
  explicit ScriptReader(std::string_view text) : m_rest(text) {}

  std::vector<ShellCommand> read()
  {
    while (!m_rest.empty()) {
      if (take(" ") || take("\t") || take("\r") || take("\\\n")) {
        continue;
      }
      if (m_rest[0] == '#') {
        skip(m_rest.find('\n'));
      } else if (!read_redirection() && !read_operator()) {
        add_word(read_word());
      }
    }
    end_command();
    return std::move(m_commands);
  }

private:
  void skip(size_t count) { m_rest.remove_prefix(std::min(count, m_rest.size())); }

  bool take(std::string_view text)
  {
    const bool is_next = m_rest.starts_with(text);
    skip(is_next ? text.size() : 0);
    return is_next;
  }

  std::string read_word()
  {
    std::string word;
    bool is_quoted = false; // by double quotes
    while (!m_rest.empty() && (is_quoted || k_word_ends.find(m_rest[0]) == std::string::npos)) {
      if (take("\\\n")) {
        continue;
      }
      if (take("\"")) {
        is_quoted = !is_quoted;
      } else if (take("$(")) {
        word.append("$(").append(take_substitution(m_rest));
      } else if (take("`")) {
        word.append("$(").append(before(m_rest, "`")).append(")");
        m_rest = after(m_rest, "`");
      } else if (!is_quoted && take("'")) {
        word += before(m_rest, "'");
        m_rest = after(m_rest, "'");
      } else {
        if (!is_quoted || m_rest.substr(0, 2).find_first_of("\"\\$`", 1) == 1) {
          take("\\");
        }
        word += m_rest.substr(0, 1);
        skip(1);
      }
    }
    return word;
  }

  bool read_redirection()
  {
    const size_t start = m_rest.starts_with("&>") ? 1 : m_rest.find_first_not_of("0123456789");
    if (start >= m_rest.size() || (m_rest[start] != '<' && m_rest[start] != '>')) {
      return false;
    }
    skip(start);
    const bool is_here_document = m_rest.starts_with("<<") && !m_rest.starts_with("<<<");
    skip(m_rest.find_first_not_of(is_here_document ? "<-" : "<>&"));
    skip(m_rest.find_first_not_of(" \t"));
    std::string target = read_word();
    if (is_here_document) {
      m_here_document_ends.push_back(std::move(target));
    }
    return true;
  }

  void skip_here_documents()
  {
    for (const std::string& end : std::exchange(m_here_document_ends, {})) {
      for (bool has_ended = false; !has_ended && !m_rest.empty();) {
        has_ended = trim(take_line(m_rest)) == end;
      }
    }
  }

  bool read_operator()
  {
    if (take("||")) {
      end_command();
      doubt_current_list();
      m_current.is_certain = false;
    } else if (take("&&")) {
      const bool is_condition = !m_current.is_certain || !is_expected_to_succeed(m_current.words);
      end_command();
      m_current.is_certain = !is_condition;
    } else if (take("|")) {
      const bool is_certain = m_current.is_certain;
      end_command();
      m_current.is_certain = is_certain;
    } else if (take("\n")) {
      end_list();
      skip_here_documents();
    } else if (take(";") || take("&")) {
      end_list();
    } else if (take("()")) {
      define_function();
    } else if (take("(")) {
      end_command();
      ++m_parentheses;
    } else if (take(")")) {
      end_command();
      m_parentheses -= m_parentheses > 0 ? 1 : 0; // a pattern of `case` has no opening one
    } else {
      return false;
    }
    return true;
  }

  void add_word(std::string word)
  {
    if (has(word, "$?")) {
      doubt_previous_command();
    }
    if (!m_current.words.empty()) {
      const bool opens_function = word == "{" && m_current.words[0] == "function";
      if (!opens_function) {
        m_current.words.push_back(std::move(word));
        return;
      }
      define_function();
    }
    if (is_one_of(word, {"if", "case", "while", "until", "{"})) {
      m_blocks.push_back(Block::conditional);
    } else if (word == "for") {
      // A list that is not written out may be empty.
      const std::string_view header = m_rest.substr(0, m_rest.find_first_of(";\n"));
      const bool runs =
          m_current.is_certain && !is_in_conditional() && has(header, " in ") && !has(header, "$");
      m_blocks.push_back(runs ? Block::loop : Block::conditional);
    } else if (is_one_of(word, {"fi", "esac", "done", "}"})) {
      m_blocks.resize(m_blocks.empty() ? 0 : m_blocks.size() - 1);
    } else if (word == "!") {
      m_current.is_certain = false;
    } else if (!is_one_of(word, {"then", "elif", "else", "do", "time"})) {
      m_current.words.push_back(std::move(word));
    }
  }

  // The words so far were a function's name.
  void define_function()
  {
    if (!m_current.words.empty()) {
      m_functions.insert(m_current.words.back());
    }
    m_current = {};
  }

  bool is_in_conditional() const
  {
    return m_parentheses > 0 || (!m_blocks.empty() && m_blocks.back() == Block::conditional);
  }

  void end_command()
  {
    if (!m_current.words.empty()) {
      m_current.is_certain =
          m_current.is_certain && !is_in_conditional() && !m_functions.contains(m_current.words[0]);
      m_commands.push_back(std::exchange(m_current, {}));
    }
  }

  void end_list()
  {
    end_command();
    if (m_blocks.empty()) {
      m_list_start = m_commands.size();
    }
  }

  // A failure of any of these commands is caught.
  void doubt_current_list()
  {
    for (; m_list_start < m_commands.size(); ++m_list_start) {
      m_commands[m_list_start].is_certain = false;
    }
  }

  void doubt_previous_command()
  {
    if (!m_commands.empty()) {
      m_commands.back().is_certain = false;
    }
  }

  enum class Block { loop, conditional };

  std::string_view m_rest;
  ShellCommand m_current;
  std::vector<ShellCommand> m_commands;
  std::vector<Block> m_blocks;
  size_t m_parentheses = 0; // those that are open
  size_t m_list_start = 0;  // the first command that a following || would catch the failure of
  Strings m_here_document_ends;
  std::set<std::string> m_functions; // each hides any program of its name
};

class Expander {
public:
  Expander(const Environment& environment, Unset unset) : m_environment(environment), m_unset(unset)
  {
  }

  std::optional<std::string> expand(std::string_view word)
  {
    const bool is_in_home = word == "~" || word.starts_with("~/");
    const std::string pattern =
        is_in_home ? "${HOME}" + std::string(word.substr(1)) : std::string(word);
    std::string result;
    std::string_view rest = pattern;
    while (has(rest, "$")) {
      result += before(rest, "$");
      rest = after(rest, "$");
      const std::optional<std::string> value = value_of(take_variable(rest));
      if (!value || result.size() > k_longest_word) {
        return std::nullopt;
      }
      result += *value;
    }
    return result.append(rest);
  }

private:
  static constexpr size_t k_longest_word = 65536;

  // What follows a dollar sign, without its braces.
  static std::string_view take_variable(std::string_view& rest)
  {
    if (rest.starts_with('{')) {
      const std::string_view inner = before(rest.substr(1), "}");
      rest = after(rest, "}");
      return inner;
    }
    size_t length = 0;
    while (length < rest.size() && is_word(rest.substr(length, 1), "_")) {
      ++length;
    }
    const std::string_view name = rest.substr(0, length);
    rest.remove_prefix(length);
    return name;
  }

  std::optional<std::string> value_of(std::string_view variable)
  {
    const std::string name(before(variable, ":-"));
    if (!is_variable_name(name) || has(variable, "{") || m_lookups_left-- <= 0) {
      return std::nullopt;
    }
    const std::optional<std::string> value = m_environment.get(name);
    if (has(variable, ":-") && value.value_or("").empty()) {
      return expand(after(variable, ":-"));
    }
    return value || m_unset == Unset::is_empty ? expand(value.value_or("")) : std::nullopt;
  }

  const Environment& m_environment;
  Unset m_unset;
  int m_lookups_left = 64; // a variable may name itself
};

} // namespace

ShellScript ShellScript::given_to(Host& host, const Strings& arguments,
                                  const std::string& directory)
{
  bool is_inline = false;
  for (size_t index = 0; index < arguments.size(); ++index) {
    const std::string& word = arguments[index];
    if (!word.starts_with('-') && !word.starts_with('+')) {
      return is_inline ? ShellScript{word} : at(host, path_join(directory, word));
    }
    if (!word.starts_with("--")) {
      if (word.starts_with('-') && has(word, "n")) {
        return {}; // it only checks the syntax
      }
      is_inline = is_inline || has(word, "c");
      index += word.ends_with('o') ? 1 : 0; // as in -euo pipefail
    }
  }
  return {};
}

ShellScript ShellScript::at(Host& host, const std::string& path)
{
  return {host.read_file(path, k_largest_script).value_or(""), path,
          !host.is_larger_than(path, k_largest_script)};
}

Strings substitutions_in(const Strings& words)
{
  Strings texts;
  for (std::string_view word : words) {
    while (has(word, "$(")) {
      word = after(word, "$(");
      texts.emplace_back(take_substitution(word));
    }
  }
  return texts;
}

Strings code_given_to(const Strings& words)
{
  Strings texts;
  for (size_t index = 1; index < words.size(); ++index) {
    const std::string& word = words[index];
    const bool is_code = words[0] == "eval" ? !has(word, "$(") : words[0] == "trap" && index == 1;
    if (is_code && !word.empty()) {
      texts.push_back(word);
    }
  }
  return texts;
}

bool may_run_in_here_document(std::string_view text)
{
  return has(text, "<<") && (has(text, "`") || has(after(text, "<<"), "$("));
}

bool is_assignment(const std::string& word)
{
  return has(word, "=") && is_variable_name(before(word, "="));
}

std::optional<std::string> expand_word(std::string_view word, const Environment& environment,
                                       Unset unset)
{
  return Expander(environment, unset).expand(word);
}

std::vector<ShellCommand> commands_in_script(std::string_view text)
{
  return ScriptReader(text).read();
}

} // namespace cuenv
