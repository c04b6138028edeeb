#pragma once

#include "util/text.hpp"

// The import statements in Python source, read without running it.

namespace cuenv {

struct ImportStatement {
  // Ordered, so that std::min gives the weaker of two.
  enum class Runs {
    perhaps, // in a function or a branch, after an exit, or where its failure may be caught
    in_main, // below `if __name__ == "__main__":`
    always,
  };

  std::string module; // a relative one keeps its dots
  Runs runs = Runs::always;
};

std::vector<ImportStatement> imports_in(std::string_view source);

} // namespace cuenv
