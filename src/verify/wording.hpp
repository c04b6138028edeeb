#pragma once

#include "verify/facts.hpp"

// Phrases that several rules share.

namespace cuenv {

// How an object came to be loaded: "through the RPATH of /app/train".
std::string route_of(const Simulation& simulation, const Object& object);
// How to keep an object from being loaded that way.
std::string how_to_avoid(const Facts& facts, const Simulation& simulation, const Object& object);
// "cuenv install train".
std::string install_command(const Facts& facts);
// A command for the target's Python environment, with the installer that it has: `verb` is
// "install" or "uninstall".
std::string pip_command(const Facts& facts, std::string_view verb, const Strings& arguments);
// The way to get an undamaged copy of a file.
std::string how_to_reinstall(const Facts& facts, const std::string& path);
// The finding for a CUDA_VISIBLE_DEVICES that leaves no GPU.
Finding hidden_devices(const Facts& facts);
// The finding for a profile whose `python` is not there.
Finding missing_python(const Profile& profile);
// "8.6" for 86.
std::string dotted(int number);

} // namespace cuenv
