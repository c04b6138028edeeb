#pragma once

#include "util/text.hpp"

// The statements in Python source that bear on the GPU, read without running it.

namespace cuenv {

struct ImportStatement {
  // Ordered, so that std::min gives the weaker of two.
  enum class Runs {
    never,   // it is there for a type checker
    guarded, // its failure may be caught, or a branch has asked whether it can work
    perhaps, // in a function or another branch, or after an exit
    in_main, // below `if __name__ == "__main__":`
    always,
  };

  std::string module; // a relative one keeps its dots
  Runs runs = Runs::always;
  bool is_taken_name = false; // its last part follows `from … import`, and need not be a module
  bool is_in_function = false;
};

// A statement that gives a variable a value which is written out.
struct VariableSetting {
  std::string name;
  std::string value;
  bool is_default = false; // it is made only if the variable is not set
  size_t imports_before = 0;
};

// A statement that sets CUDA_VISIBLE_DEVICES.
struct DeviceSetting {
  bool hides_all = false;
  bool is_default = false; // it is made only if the variable is not set
  ImportStatement::Runs runs = ImportStatement::Runs::always;
  size_t imports_before = 0;
  std::string indexes; // the value, if it is written out as in "0,1"
};

struct Statements {
  std::vector<ImportStatement> imports; // also those by importlib, where the name is written out
  std::vector<ImportStatement> uses;    // of a package's members, such as torch.compile
  std::vector<DeviceSetting> device_settings;
  std::vector<VariableSetting> variable_settings;
};

// "a.c" for "..c" in the package "a.b". Empty if it leads out of the top-level package.
std::string absolute_name(std::string_view module, std::string_view package);

// Only uses that start with one of `watched_names` are listed.
Statements statements_in(std::string_view source, const Strings& watched_names = {});

} // namespace cuenv
