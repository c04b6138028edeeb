#pragma once

#include "util/text.hpp"

namespace cuenv {

// Python source as logical lines, each ended by "\n" and indented by spaces alone. Comments are
// gone and continued lines are joined. A string stays, in single quotes, if it could name a module,
// a variable or a list of devices; any other becomes '?'.
std::string code_of(std::string_view text);
// Whether a string's content is such a list, as "0,1" and "" are.
bool is_list_of_devices(std::string_view content);

// The code of a notebook's cells, without what only IPython understands.
struct Notebook {
  // Nothing if the text is no notebook.
  static std::optional<Notebook> parse(std::string_view json);

  std::string source;
  std::string kernel;             // the name that its metadata asks for; may be empty
  bool installs_packages = false; // with %pip or its kin, so that it may repair what is broken
};

// Whether the text has a call that adds to sys.path.
bool extends_search_path(std::string_view source);

} // namespace cuenv
