#pragma once

#include <string_view>

namespace cuenv {

// The parsers that take a path and not a text. The input becomes each of the files that they read,
// below a root of this process's own.
void fuzz_installed_files(std::string_view input);

} // namespace cuenv
