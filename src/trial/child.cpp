#include "trial/child.hpp"

#include "host/process.hpp"
#include "util/format.hpp"

namespace cuenv {
namespace {

using Failure = ImportFailure::Kind;

constexpr const char* k_try_imports =
#include "try_imports.py.inc"
    ;

// Python's own timer says where an import hangs. This is for one that has stopped that timer.
constexpr int k_seconds_of_grace = 5;

std::string request_for(const ChildPython& python, std::span<const WantedImport> imports)
{
  std::string request;
  const auto add = [&](const Strings& fields) {
    const auto is_plain = [](const std::string& field) {
      return field.find_first_of("\t\r\n") == std::string::npos;
    };
    request += std::ranges::all_of(fields, is_plain) ? join(fields, "\t") + "\n" : "";
  };
  add({"script", python.script});
  if (!python.bytecode.empty()) {
    add({"bytecode", python.bytecode});
  }
  for (const std::string& entry : python.own_entries) {
    add({"own-entry", entry});
  }
  for (const auto& [name, path] : python.own_modules) {
    add({"own-module", name, path});
  }
  for (const WantedImport& each : imports) {
    for (const VariableSetting& setting : each.settings) {
      add({setting.is_default ? "set-default" : "set", setting.name, setting.value});
    }
    const size_t dot = each.is_taken_name ? each.module.rfind('.') : each.module.size();
    add({each.need == Need::optional ? "guarded-import" : "import", std::to_string(python.seconds),
         each.module.substr(0, dot), each.module.substr(std::min(dot + 1, each.module.size()))});
  }
  return request;
}

class ReportReader {
public:
  void read(std::string_view line)
  {
    Strings fields = split(line, "\t");
    fields.resize(5);
    const std::string& word = fields[0];
    if (word == "start") {
      m_report.outcomes.emplace_back();
      m_is_running = true;
    } else if (word == "loaded") {
      m_report.loaded.insert(fields[1]);
    } else if (m_is_running) {
      read_of_import(fields, m_report.outcomes.back());
    }
  }

  ChildReport finish(const Exit& exit) &&
  {
    if (m_report.outcomes.empty()) {
      read("start");
    }
    ImportOutcome& last = m_report.outcomes.back();
    if (m_is_running) {
      last.failure = last.failure.value_or(exit.timed_out ? Failure::hung
                                           : exit.flooded ? Failure::flooded
                                                          : Failure::ended);
      last.message = "Python " + exit.describe();
      last.hint = exit.last_line();
    }
    return std::move(m_report);
  }

private:
  void read_of_import(const Strings& fields, ImportOutcome& outcome)
  {
    const std::string& word = fields[0];
    if (word == "done") {
      m_is_running = false;
    } else if (word == "raised") {
      m_is_running = false;
      outcome.failure = Failure::raised;
      outcome.exception = fields[1];
      outcome.message = replace_all(fields[2], "\r", "\n");
      outcome.module = fields[3];
      outcome.hint = replace_all(fields[4], "\r", "\n");
    } else if (word == "frame") {
      outcome.frames.push_back({fields[1], fields[2]});
    } else if (word == "refused") {
      outcome.refused[fields[1]] = fields[2];
    } else if (word == "own") {
      outcome.own_files[fields[1]] = fields[2];
    } else if (word == "prompted") {
      outcome.failure = Failure::prompted;
    } else {
      read_of_faulthandler(word, outcome);
    }
  }

  // It lists each thread's calls from the innermost on, and the main thread last.
  static void read_of_faulthandler(std::string_view line, ImportOutcome& outcome)
  {
    if (line.starts_with("Timeout (")) {
      outcome.failure = Failure::hung;
    } else if (line.ends_with("(most recent call first):")) {
      outcome.frames.clear();
    } else if (line.starts_with("  File \"")) {
      outcome.frames.insert(outcome.frames.begin(),
                            {std::string(before(after(line, "\""), "\", line ")),
                             std::string(leading_number(after(line, "\", line ")))});
    }
  }

  ChildReport m_report;
  bool m_is_running = false; // an import has started and not ended
};

} // namespace

ChildReport perform_imports(const ChildPython& python, std::span<const WantedImport> imports)
{
  Strings arguments = python.command;
  append(arguments, {"-c", k_try_imports});
  ReportReader reader;
  const Exit exit =
      run_child({.program = arguments[0],
                 .arguments = arguments,
                 .environment = python.environment,
                 .on_report = std::bind_front(&ReportReader::read, &reader),
                 .patience_seconds =
                     std::min(python.seconds, INT32_MAX - k_seconds_of_grace) + k_seconds_of_grace,
                 .most_output = k_most_import_output,
                 .input = request_for(python, imports),
                 .directory = python.directory,
                 .has_own_session = true});
  return std::move(reader).finish(exit);
}

} // namespace cuenv
