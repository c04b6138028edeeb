#pragma once

#include "target/command.hpp"

// What a shell script starts, and in which Python environment, as far as its text shows.

namespace cuenv {

struct JobScript {
  struct Python {
    Command command;
    // It runs whatever happens, and nothing before it has changed what it can import.
    bool is_certain = false;
  };

  // Which commands are followed to see whether they end in Python.
  enum class Commands { likely, all };

  // `shell` is a command whose executable is a shell.
  static JobScript read(Host& host, const Command& shell, Commands commands);

  std::vector<Python> pythons; // in order; only those whose environment is known
  Environment environment;     // at its end
  bool activates = false;      // it puts a Python environment of its own on PATH
  std::string lost_at; // a line after which it starts, or would start, a Python that is not known
  Handoff handoff;     // of the first command that has one
};

} // namespace cuenv
