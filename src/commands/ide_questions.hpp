#pragma once

#include "plan/intent.hpp"

namespace cuenv {

// Whether the command is an IDE asking the interpreter about itself, its packages or the code, as
// opposed to the user's program, its tests, a debugger or a console.
bool is_question_of_ide(Host& host, const Intent& intent);

} // namespace cuenv
