#pragma once

#include "host/host.hpp"
#include "util/text.hpp"

// The records that pip and conda keep of what they installed.

namespace cuenv {

struct Package {
  enum class Source { pypi, conda };

  Source source = Source::pypi;
  std::string name; // a wheel's is normalised
  std::string version;
  std::string build;  // conda's
  std::string sha256; // of the archive, where it is known
  std::string record; // the .dist-info, .egg-info or conda-meta file
};

std::string_view name_of(Package::Source source);

// From the names in a site directory alone.
std::vector<Package> wheels_in(Host& host, const std::string& site);
// From the names in a prefix's conda-meta alone.
std::vector<Package> conda_packages_in(Host& host, const std::string& prefix);
const Package* find_package(const std::vector<Package>& packages, std::string_view name);
// Whether `name` is the wheel `plain_name`, with or without a suffix for CUDA's major, as in -cu12.
bool is_wheel_of(std::string_view name, std::string_view plain_name);

} // namespace cuenv
