#pragma once

#include "finding/fault.hpp"

namespace cuenv {

// What a finding's code means, from catalog/findings.toml.
struct Explanation {
  Code code;
  std::string summary; // one line
  std::string meaning; // paragraphs, with an empty line between two
  std::string advice;  // likewise
  Fault example;
  std::string example_fix;
  std::string page; // of the manual
};

// One for each code, in the order of the codes.
std::vector<Explanation> explanations();

} // namespace cuenv
