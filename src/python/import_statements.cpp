#include "python/import_statements.hpp"

#include "python/source_text.hpp"
#include "util/format.hpp"

#include <algorithm>

namespace cuenv {
namespace {

using Runs = ImportStatement::Runs;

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
    return is_one_of(condition, {"__name__=='__main__'", "'__main__'==__name__"}) ? Runs::in_main
                                                                                  : Runs::perhaps;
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

// The modules that a statement imports by a call, as importlib.import_module("torch") does.
Strings modules_called_for(std::string_view statement)
{
  Strings modules;
  const std::string text = join(words(statement), "");
  for (const char* call : {"import_module('", "__import__('"}) {
    for (std::string_view rest = text; !(rest = after(rest, call)).empty();) {
      const std::string_view name = before(rest, "'");
      if (is_word(name, "._") && name[0] != '.' && after(rest, "'").find_first_of(",)") == 0) {
        modules.emplace_back(name);
      }
    }
  }
  return modules;
}

// Whether a part of an expression on the line may be passed over.
bool has_branch(std::string_view line)
{
  return std::ranges::any_of(words(line, " ()[]{}=:,"), [](const std::string& word) {
    return is_one_of(word, {"else", "and", "or", "for", "lambda"});
  });
}

std::optional<DeviceSetting> device_setting_in(std::string_view line, Runs runs)
{
  const std::string text = join(words(line), "");
  for (const char* form :
       {"environ['CUDA_VISIBLE_DEVICES']=", "putenv('CUDA_VISIBLE_DEVICES',",
        "environ.setdefault('CUDA_VISIBLE_DEVICES',",
        "environ.update(CUDA_VISIBLE_DEVICES=", "environ.update({'CUDA_VISIBLE_DEVICES':"}) {
    if (const std::string_view rest = after(text, form); !rest.empty() && rest[0] != '=') {
      const std::string_view value = rest.substr(0, rest.find_first_of(",;)}"));
      return DeviceSetting{is_one_of(value, {"''", "'-1'"}), has(form, "setdefault"), runs};
    }
  }
  if (has(text, "delos.environ['CUDA_VISIBLE_DEVICES']")
      || has(text, ".pop('CUDA_VISIBLE_DEVICES'")) {
    return DeviceSetting{.runs = runs};
  }
  return std::nullopt;
}

void add_imports(std::string_view statement, Runs runs, Runs runs_of_calls, Statements& found)
{
  for (std::string& module : modules_in(statement)) {
    found.imports.push_back({std::move(module), runs});
  }
  if (has(statement, "_import") || has(statement, "import_")) {
    for (std::string& module : modules_called_for(statement)) {
      found.imports.push_back({std::move(module), std::min(runs, runs_of_calls)});
    }
  }
}

} // namespace

Statements statements_in(std::string_view source)
{
  struct Block {
    size_t indent; // of the line that opens it
    Runs runs;
    bool is_in_function;
  };
  std::vector<Block> open_blocks;
  Statements found;
  bool may_have_exited = false;
  for (const std::string& line : words(code_of(source), "\n")) {
    const size_t indent = line.find_first_not_of(' ');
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
    if (const auto setting =
            has(line, "CUDA_VISIBLE_DEVICES") ? device_setting_in(line, runs) : std::nullopt) {
      found.device_settings.push_back(*setting);
    }
    if (!has(line, "import") && !has(line, "exit") && !has(line, "Exit")) {
      continue;
    }
    const Runs runs_of_calls = has_branch(line) ? Runs::perhaps : runs;
    for (const std::string& statement : words(line, ";:")) {
      add_imports(statement, may_have_exited ? Runs::perhaps : runs, runs_of_calls, found);
      may_have_exited = may_have_exited || (!is_in_function && exits_well(statement));
    }
  }
  return found;
}

} // namespace cuenv
