#include "python/import_statements.hpp"

#include "util/format.hpp"

#include <algorithm>

namespace cuenv {
namespace {

using Runs = ImportStatement::Runs;

// The source without comments, with each string emptied and continued lines joined.
std::string code_of(std::string_view source)
{
  std::string code;
  int depth = 0;
  while (!source.empty()) {
    const char c = source[0];
    if (c == '#') {
      source.remove_prefix(std::min(source.find('\n'), source.size()));
    } else if (c == '"' || c == '\'') {
      const std::string triple(3, c);
      const std::string_view quote = source.substr(0, source.starts_with(triple) ? 3 : 1);
      size_t end = quote.size();
      while (end < source.size() && !source.substr(end).starts_with(quote)
             && (quote.size() == 3 || source[end] != '\n')) {
        end += source[end] == '\\' ? 2 : 1;
      }
      source.remove_prefix(std::min(end + quote.size(), source.size()));
      code += "''";
    } else if (source.starts_with("\\\n")) {
      source.remove_prefix(2);
    } else {
      const bool opens = c == '(' || c == '[' || c == '{';
      const bool closes = c == ')' || c == ']' || c == '}';
      depth = std::max(0, depth + static_cast<int>(opens) - static_cast<int>(closes));
      code += depth > 0 && (c == '\n' || c == '\r') ? ' ' : c;
      source.remove_prefix(1);
    }
  }
  return code;
}

// When the block that `line` opens runs; nothing if the line opens none.
std::optional<Runs> block_opened_by(std::string_view line)
{
  const std::string_view keyword = line.substr(0, line.find_first_of(" \t:(['"));
  // Most context managers around an import are there to catch its failure, or to put it off.
  if (keyword == "class" || (keyword == "with" && has(line, "catch_warnings"))) {
    return Runs::always;
  }
  if (keyword == "if") {
    const std::string condition = join(words(before(line.substr(2), ":"), " \t()"), "");
    return is_one_of(condition, {"__name__==''", "''==__name__"}) ? Runs::in_main : Runs::perhaps;
  }
  if (is_one_of(keyword, {"def", "async", "with", "try", "except", "except*", "finally", "elif",
                          "else", "for", "while", "match", "case"})) {
    return Runs::perhaps;
  }
  return std::nullopt;
}

// Whether a simple statement ends the program with success.
bool exits_well(std::string_view statement)
{
  const std::string text = join(words(statement), "");
  return is_one_of(before(text, "("), {"sys.exit", "exit", "os._exit", "raiseSystemExit"})
         && is_one_of(after(text, "("), {"", ")", "0)"});
}

// The modules that one simple statement imports.
Strings modules_in(std::string_view statement)
{
  Strings modules;
  const Strings parts = words(statement);
  if (parts.size() >= 3 && parts[0] == "from" && parts[2].starts_with("import")) {
    modules.push_back(parts[1]);
    // What is taken from a package may be a module itself.
    for (const std::string& item : words(after(statement, " import"), ",()")) {
      modules.push_back(
          sformat("{}{}{}", parts[1], parts[1].ends_with('.') ? "" : ".", before(trim(item), " ")));
    }
  } else if (parts.size() >= 2 && parts[0] == "import") {
    for (const std::string& item : words(after(statement, "import"), ",")) {
      modules.emplace_back(before(trim(item), " "));
    }
  }
  std::erase_if(modules, [](const std::string& name) { return !is_word(name, "._"); });
  return modules;
}

} // namespace

std::vector<ImportStatement> imports_in(std::string_view source)
{
  if (source.starts_with("\xef\xbb\xbf")) {
    source.remove_prefix(3);
  }
  struct Block {
    size_t indent; // of the line that opens it
    Runs runs;
    bool is_in_function;
  };
  std::vector<Block> open_blocks;
  std::vector<ImportStatement> imports;
  bool may_have_exited = false;
  for (const std::string& line : words(code_of(source), "\r\n")) {
    const size_t indent = line.find_first_not_of(" \t");
    if (indent == std::string::npos) {
      continue;
    }
    while (!open_blocks.empty() && open_blocks.back().indent >= indent) {
      open_blocks.pop_back();
    }
    Runs runs = open_blocks.empty() ? Runs::always : open_blocks.back().runs;
    const bool is_in_function = (!open_blocks.empty() && open_blocks.back().is_in_function)
                                || is_one_of(before(trim(line), " "), {"def", "async"});
    // A block may also stand on the line that opens it, as in `try: import x`.
    if (const std::optional<Runs> inner = block_opened_by(trim(line))) {
      runs = std::min(runs, *inner);
      open_blocks.push_back({indent, runs, is_in_function});
    }
    if (!has(line, "import") && !has(line, "exit") && !has(line, "Exit")) {
      continue;
    }
    for (const std::string& statement : words(line, ";:")) {
      for (std::string& module : modules_in(statement)) {
        imports.push_back({std::move(module), may_have_exited ? Runs::perhaps : runs});
      }
      may_have_exited = may_have_exited || (!is_in_function && exits_well(statement));
    }
  }
  return imports;
}

} // namespace cuenv
