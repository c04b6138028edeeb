#pragma once

#include "host/host.hpp"

namespace cuenv {

// Makes a library ask for no executable stack. It gets a new file, so the hard links in an
// installer's cache keep the old one. False if it asked for none.
bool clear_executable_stack(Host& host, const std::string& library);

} // namespace cuenv
