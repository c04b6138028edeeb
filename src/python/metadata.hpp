#pragma once

#include "host/host.hpp"
#include "python/packages.hpp"
#include "version/version.hpp"

// The files in which Python packages describe themselves.

namespace cuenv {

struct Metadata {
  struct Dependency {
    std::string name;        // normalised
    std::string requirement; // without its marker
    std::string marker;
  };

  static Metadata parse(std::string_view text);
  // Empty if the distribution has none that can be read.
  static const Metadata& of(Host& host, const Package& distribution);

  // The oldest version that a requirement on this wheel, for any CUDA, admits.
  Version least_version_of(std::string_view plain_name) const;

  std::string version;
  std::vector<Dependency> dependencies;
};

// A shared library in a RECORD file.
struct RecordedFile {
  std::string path; // below the site directory, unless it is absolute
  int64_t size = -1;
};

// Whether a name is that of a shared library, with or without a version.
bool is_library_name(std::string_view path);
std::vector<RecordedFile> libraries_in_record(std::string_view record);

// The string, number or constant that `name` is given in Python source, by an assignment or as a
// dictionary's key, without its quotes. Nothing if there is no such place.
std::optional<std::string> python_value(std::string_view source, std::string_view name);
// The string literals in `source`, in order.
Strings string_literals(std::string_view source);

} // namespace cuenv
