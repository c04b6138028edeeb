#pragma once

#include "host/host.hpp"
#include "job/command.hpp"

// What a program's name tells of what it will start. launchers.hpp has those whose command lines
// are known.

namespace cuenv {

// Any other program that is handed "python x.py" most likely runs it. Returns those words.
std::optional<Strings> guess_python_call(const std::string& name, Command& command);

bool is_shell(const std::string& name);
// Whether the program is a shell or starts jobs in ways of its own.
bool is_opaque(const std::string& name);
// Whether the words hold something like "python x.py", which any program may be there to start.
bool holds_python_call(const Strings& words);
// Whether, apart from that, any of the above depends on the arguments of this program.
bool arguments_matter(const std::string& name);

// If `script`, the start of the file `path`, is a pyenv shim: the program that it stands for, which
// is empty if pyenv has none.
std::optional<std::string> follow_pyenv_shim(Host& host, const std::string& path,
                                             std::string_view script, const Command& command);

} // namespace cuenv
