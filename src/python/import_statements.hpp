#pragma once

#include "util/text.hpp"

// The statements in Python source that bear on the GPU, read without running it.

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

// A statement that sets CUDA_VISIBLE_DEVICES.
struct DeviceSetting {
  bool hides_all = false;
  bool is_default = false; // it is made only if the variable is not set
  ImportStatement::Runs runs = ImportStatement::Runs::always;
};

struct Statements {
  std::vector<ImportStatement> imports; // also those by importlib, where the name is written out
  std::vector<DeviceSetting> device_settings;
};

Statements statements_in(std::string_view source);

} // namespace cuenv
