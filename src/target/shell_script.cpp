#include "target/shell_script.hpp"

#include <algorithm>
#include <utility>

namespace cuenv {
namespace {

constexpr std::string_view k_word_ends = " \t\r\n;&|<>()";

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

  // From just inside "$(" to just past its ")".
  void skip_substitution()
  {
    for (size_t depth = 1; depth > 0 && !m_rest.empty(); skip(1)) {
      depth += m_rest[0] == '(' ? 1 : 0;
      depth -= m_rest[0] == ')' ? 1 : 0;
    }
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
        skip_substitution();
        word += "$()";
      } else if (take("`")) {
        m_rest = after(m_rest, "`");
        word += "$()";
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
      m_current.is_certain = false;
      end_command();
      m_current.is_certain = false;
    } else if (take("\n")) {
      end_command();
      skip_here_documents();
    } else if (take("&&")) {
      // After a test, as in `[ -f x ] && python x`, or after any command that is itself in doubt.
      const bool is_condition =
          !m_current.is_certain
          || (!m_current.words.empty() && is_one_of(m_current.words[0], {"[", "[[", "test"}));
      end_command();
      m_current.is_certain = !is_condition;
    } else if (take("()")) {
      m_current = {}; // the words were a function's name
    } else if (take(";") || take("&") || take("|") || take("(") || take(")")) {
      end_command();
    } else {
      return false;
    }
    return true;
  }

  void add_word(std::string word)
  {
    if (!m_current.words.empty()) {
      const bool opens_function = word == "{" && m_current.words[0] == "function";
      if (!opens_function) {
        m_current.words.push_back(std::move(word));
        return;
      }
      m_current = {};
    }
    if (is_one_of(word, {"if", "case", "while", "until", "{"})) {
      m_blocks.push_back(Block::conditional);
    } else if (word == "for") {
      m_blocks.push_back(is_in_conditional() ? Block::conditional : Block::loop);
    } else if (is_one_of(word, {"fi", "esac", "done", "}"})) {
      m_blocks.resize(m_blocks.empty() ? 0 : m_blocks.size() - 1);
    } else if (word == "!") {
      m_current.is_certain = false;
    } else if (!is_one_of(word, {"then", "elif", "else", "do", "exec", "time"})) {
      m_current.words.push_back(std::move(word));
    }
  }

  bool is_in_conditional() const
  {
    return !m_blocks.empty() && m_blocks.back() == Block::conditional;
  }

  void end_command()
  {
    if (!m_current.words.empty()) {
      m_current.is_certain = m_current.is_certain && !is_in_conditional();
      m_commands.push_back(std::exchange(m_current, {}));
    }
  }

  enum class Block { loop, conditional };

  std::string_view m_rest;
  ShellCommand m_current;
  std::vector<ShellCommand> m_commands;
  std::vector<Block> m_blocks;
  Strings m_here_document_ends;
};

} // namespace

std::vector<ShellCommand> commands_in_script(std::string_view text)
{
  return ScriptReader(text).read();
}

} // namespace cuenv
