#include "python/import_statements.hpp"

#include "python/source_text.hpp"

#include <array>
#include <span>

namespace cuenv {
namespace {

using Runs = ImportStatement::Runs;

// Whether a condition asks what is installed, or on what the code runs.
bool asks_what_there_is(std::string_view condition)
{
  return std::ranges::any_of(
      std::array{"version", "available", "installed", "has_", "have_", "hasattr", "find_spec",
                 "platform", "os.name", "py2"},
      [text = lowercase(condition)](const char* sign) { return has(text, sign); });
}

// When the block that `line` opens runs, in Python or Cython; nothing if the line opens none.
// `follows_guard` if the one before it in the same statement is a `try`, or asks what there is.
std::optional<Runs> block_opened_by(std::string_view line, bool follows_guard)
{
  const std::string_view keyword = line.substr(0, line.find_first_of(" \t:(['"));
  // Most context managers around an import are there to catch its failure, or to put it off.
  if (keyword == "class" || (keyword == "with" && has(line, "catch_warnings"))) {
    return Runs::always;
  }
  if (is_one_of(keyword, {"with", "try", "except", "except*"})
      || (is_one_of(keyword, {"elif", "else"}) && follows_guard)) {
    return Runs::guarded;
  }
  if (is_one_of(keyword, {"if", "elif"})) {
    const std::string condition =
        join(words(before(line.substr(keyword.size()), ":"), " \t()"), "");
    if (keyword == "if" && is_one_of(condition, {"__name__=='__main__'", "'__main__'==__name__"})) {
      return Runs::in_main;
    }
    if (condition == "False"
        || (condition.ends_with("TYPE_CHECKING") && is_word(condition, "._")
            && !has(line, " not "))) {
      return Runs::never;
    }
    // What is imported for want of something else is meant to work anywhere.
    const bool is_fallback = line.starts_with("if not has_") || line.starts_with("if not HAS_");
    return asks_what_there_is(condition) && !is_fallback ? Runs::guarded : Runs::perhaps;
  }
  if (is_one_of(keyword, {"def", "async", "finally", "else", "for", "while", "match", "case",
                          "cdef", "cpdef", "IF", "ELIF", "ELSE"})) {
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
  const Strings parts = words(replace_all(statement, ",", " , "), " ()*");
  const auto keyword = std::ranges::find(parts, "import");
  const bool takes_from =
      keyword != parts.end() && keyword != parts.begin() && before(parts[0], ".") == "from";
  if (keyword != parts.begin() && !takes_from) {
    return modules;
  }
  // What is taken from a package may be a module itself.
  std::string prefix;
  if (takes_from) {
    modules.emplace_back(after(join({parts.begin(), keyword}, ""), "from"));
    prefix = modules[0] + (modules[0].ends_with('.') ? "" : ".");
  }
  for (auto word = keyword; word != parts.end() && word + 1 != parts.end(); ++word) {
    if (word == keyword || *word == ",") {
      modules.push_back(prefix + word[1]);
    }
  }
  std::erase_if(modules, [](const std::string& name) { return !is_word(name, "._"); });
  return modules;
}

// Whether a name that starts after `text` is a whole one, and no member of another.
bool is_start_of_name(std::string_view text)
{
  return text.empty() || !is_word(text.substr(text.size() - 1), "._");
}

// The modules that a statement imports by a call, as importlib.import_module("torch") does.
void add_calls(std::string_view statement, Runs runs, Statements& found)
{
  const std::string text = replace_all(join(words(statement), ""), "(name='", "('");
  for (const std::string_view call : {"import_module('", "__import__('"}) {
    for (size_t start = text.find(call); start != std::string::npos;
         start = text.find(call, start + 1)) {
      const std::string_view lead = std::string_view(text).substr(0, start);
      const std::string_view rest = std::string_view(text).substr(start + call.size());
      const std::string_view name = before(rest, "'");
      const std::string_view next = after(rest, "'");
      // Another function of such a name may put the import off, or catch its failure.
      const bool is_pythons = lead.ends_with("importlib.") || is_start_of_name(lead);
      if (is_word(name, "._") && name[0] != '.'
          && (next.starts_with(',') || next.starts_with(')'))) {
        found.imports.push_back(
            {std::string(name), is_pythons ? runs : std::min(runs, Runs::guarded)});
      }
    }
  }
}

void add_uses(std::string_view line, const std::string& watched, Runs runs, Statements& found)
{
  for (size_t start = line.find(watched); start != std::string::npos;
       start = line.find(watched, start + 1)) {
    size_t end = start + watched.size();
    while (end < line.size() && is_word(line.substr(end, 1), "_")) {
      ++end;
    }
    if (const std::string_view lead = line.substr(0, start);
        is_start_of_name(lead) && !lead.ends_with('\'')) {
      found.uses.push_back({std::string(line.substr(start, end - start)), runs});
    }
  }
}

// Whether a part of an expression on the line may be passed over.
bool has_branch(std::string_view line)
{
  return std::ranges::any_of(words(line, " ()[]{}=:,"), [](const std::string& word) {
    return is_one_of(word, {"else", "and", "or", "for", "lambda"});
  });
}

// What a statement gives CUDA_VISIBLE_DEVICES, followed by the rest of `text`; empty if nothing.
std::string_view value_of_devices(std::string_view text)
{
  for (const std::string_view call :
       {"environ[", "putenv(", "environ.setdefault(", "environ.update("}) {
    const std::string_view lead = before(text, call);
    if (lead.size() == text.size() || !(lead.ends_with("os.") || is_start_of_name(lead))) {
      continue;
    }
    const std::string_view rest = after(after(text, call), "CUDA_VISIBLE_DEVICES");
    for (const std::string_view link : {"']=", "',", "':", "="}) {
      if (rest.starts_with(link) && !rest.substr(link.size()).starts_with('=')) {
        return rest.substr(link.size());
      }
    }
  }
  return {};
}

// "0,1" where the argument or the value at the start of `text` is that string and no more.
std::string indexes_at_start_of(std::string_view text)
{
  const std::string_view content = before(text.substr(1), "'");
  const std::string_view next = after(text.substr(1), "'").substr(0, 1);
  const bool is_whole = text.starts_with('\'') && is_one_of(next, {"", ",", ";", ")", "}"});
  return std::string(is_whole && is_list_of_devices(content) ? content : "");
}

std::optional<DeviceSetting> device_setting_in(std::string_view line, Runs runs)
{
  const std::string text = join(words(line), "");
  if (const std::string_view rest = value_of_devices(text); !rest.empty()) {
    const std::string_view value = rest.substr(0, rest.find_first_of(",;)}"));
    return DeviceSetting{.hides_all = is_one_of(value, {"''", "'-1'"}),
                         .is_default = has(text, "environ.setdefault("),
                         .runs = runs,
                         .indexes = indexes_at_start_of(rest)};
  }
  if (has(text, "delos.environ['CUDA_VISIBLE_DEVICES']")
      || has(text, ".pop('CUDA_VISIBLE_DEVICES'")) {
    return DeviceSetting{.runs = runs};
  }
  return std::nullopt;
}

// `os.environ["A"] = "b"` and `os.environ.setdefault("A", "b")`.
std::optional<VariableSetting> variable_setting_in(std::string_view line)
{
  const Strings parts = split(join(words(line), ""), "'");
  if (parts.size() != 5 || !is_word(parts[1], "_") || parts[3] == "?") {
    return std::nullopt;
  }
  const std::string shape = replace_all(parts[0], "os.", "") + parts[2] + parts[4];
  const bool is_default = shape == "environ.setdefault(,)";
  return is_default || shape == "environ[]="
             ? std::optional(VariableSetting{parts[1], parts[3], is_default})
             : std::nullopt;
}

void add_imports(std::string_view statement, Runs runs, Runs runs_of_calls, Statements& found)
{
  bool is_taken_name = false;
  for (std::string& module : modules_in(statement)) {
    found.imports.push_back({std::move(module), runs, is_taken_name});
    is_taken_name = trim(statement).starts_with("from");
  }
  if (has(statement, "_import") || has(statement, "import_")) {
    add_calls(statement, std::min(runs, runs_of_calls), found);
  }
}

} // namespace

std::string absolute_name(std::string_view module, std::string_view package)
{
  if (!module.starts_with('.')) {
    return std::string(module);
  }
  Strings parts = words(package, ".");
  for (; module.starts_with("..") && !parts.empty(); module.remove_prefix(1)) {
    parts.pop_back();
  }
  if (!parts.empty()) {
    append(parts, words(module, "."));
  }
  return join(parts, ".");
}

Statements statements_in(std::string_view source, const Strings& watched_names)
{
  struct Block {
    size_t indent; // of the line that opens it
    Runs runs;
    bool is_in_function;
    bool is_guard;
  };
  std::vector<Block> open_blocks;
  Statements found;
  bool may_have_exited = false;
  for (const std::string& line : words(code_of(source), "\n")) {
    const size_t indent = line.find_first_not_of(' ');
    if (indent == std::string::npos) {
      continue;
    }
    bool follows_guard = false;
    while (!open_blocks.empty() && open_blocks.back().indent >= indent) {
      follows_guard = open_blocks.back().is_guard;
      open_blocks.pop_back();
    }
    Runs runs = open_blocks.empty() ? Runs::always : open_blocks.back().runs;
    const bool is_in_function = (!open_blocks.empty() && open_blocks.back().is_in_function)
                                || is_one_of(before(trim(line), " "), {"def", "async"});
    // A block may also stand on the line that opens it, as in `try: import x`.
    if (const std::optional<Runs> inner = block_opened_by(trim(line), follows_guard)) {
      runs = std::min(runs, *inner);
      open_blocks.push_back(
          {indent, runs, is_in_function, inner == Runs::guarded || asks_what_there_is(line)});
    }
    if (const auto setting =
            has(line, "CUDA_VISIBLE_DEVICES") ? device_setting_in(line, runs) : std::nullopt) {
      found.device_settings.push_back(*setting);
      found.device_settings.back().imports_before = found.imports.size();
    }
    for (const std::string& statement : has(line, "environ") ? words(line, ";") : Strings()) {
      if (const auto setting = runs > Runs::never ? variable_setting_in(statement) : std::nullopt) {
        found.variable_settings.push_back(*setting);
        found.variable_settings.back().imports_before = found.imports.size();
      }
    }
    const Runs at_best_perhaps = std::min(runs, Runs::perhaps);
    for (const std::string& name : watched_names) {
      if (has(line, name)) {
        add_uses(line, name, may_have_exited || has_branch(line) ? at_best_perhaps : runs, found);
      }
    }
    if (!has(line, "import") && !has(line, "exit") && !has(line, "Exit")) {
      continue;
    }
    const Runs runs_of_calls = has_branch(line) ? at_best_perhaps : runs;
    const size_t first = found.imports.size();
    for (const std::string& statement : words(line, ";:")) {
      add_imports(statement, may_have_exited ? at_best_perhaps : runs, runs_of_calls, found);
      may_have_exited = may_have_exited || (!is_in_function && exits_well(statement));
    }
    for (ImportStatement& statement : std::span(found.imports).subspan(first)) {
      statement.is_in_function = is_in_function;
    }
  }
  return found;
}

} // namespace cuenv
