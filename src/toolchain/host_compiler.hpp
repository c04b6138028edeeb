#pragma once

#include "host/host.hpp"
#include "version/version.hpp"

// The C++ compiler that nvcc hands the host's half of a program to. As with CUDA, versions are read
// from files and nothing is run.

namespace cuenv {

struct HostCompiler {
  enum class Family { gcc, clang };

  // "GCC 14 at /usr/bin/g++".
  std::string describe() const;

  std::string path;
  Family family = Family::gcc;
  int major = 0;          // 0 where its files do not tell
  bool is_stored = false; // `cuenv install` brought it
};

// The newest majors that an nvcc takes; 0 where its header does not say.
struct HostLimits {
  int of(HostCompiler::Family family) const
  {
    return family == HostCompiler::Family::gcc ? gcc : clang;
  }
  bool admits(const HostCompiler& compiler) const
  {
    return of(compiler.family) == 0 || compiler.major <= of(compiler.family);
  }

  int gcc = 0;
  int clang = 0;
};

// A compiler that the user has named.
struct NamedHostCompiler {
  // Who heeds the name.
  enum class Reader { nvcc, cmake, torch };

  std::string setting; // "CXX=g++-14", "-ccbin g++-14"
  Reader reader = Reader::nvcc;
  std::optional<HostCompiler> compiler; // nothing if there is no such program
};

struct HostCompilers {
  // Whether nvcc is left with a compiler that it refuses, or with none.
  bool needs_another() const
  {
    return !is_users_choice && !substitute && !(usual && limits.admits(*usual));
  }

  HostLimits limits;
  std::optional<HostCompiler> usual;      // what nvcc finds by itself
  std::optional<HostCompiler> substitute; // one that fits, where that does not
  std::vector<NamedHostCompiler> named;
  bool is_users_choice = false; // nvcc is told which to take, or to take any
};

// From the text of a toolkit's crt/host_config.h.
HostLimits read_host_limits(std::string_view header);

// For the nvcc at `nvcc`, whose headers lie in `includes` and which is given `arguments`.
HostCompilers find_host_compilers(Host& host, const std::string& nvcc, const Strings& includes,
                                  const Strings& arguments, const Environment& environment);

// The gcc that goes with a g++.
std::string c_compiler_beside(const std::string& gxx);
// The g++ that conda has put in a prefix; nothing if there is none.
std::optional<HostCompiler> conda_compiler_in(Host& host, const std::string& prefix);

} // namespace cuenv
