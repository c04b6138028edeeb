#pragma once

#include "host/host.hpp"

namespace cuenv {

// An unpacked container image, as a host that is looked at from outside.
struct Image {
  // `inherited` are the variables of whoever would start it. Throws bad input unless `directory`
  // is one.
  static Image at(Host& outside, const std::string& directory, const Environment& inherited);

  std::string root; // real
  FileSystem files;
  Environment environment;
  Strings unverified; // what is assumed of its variables, in words
};

} // namespace cuenv
