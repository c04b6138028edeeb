#pragma once

#include "host/host.hpp"
#include "install/package_change.hpp"

// Asking pip or uv which releases there are, and having it unpack some outside the environment.

namespace cuenv {

struct PublishedRelease {
  std::string version;
  std::optional<int64_t> day; // of its upload, counted from 1970; only uv tells, if the index does
};

// The wheels that the user's indexes have for one Python. An index that does not answer has none.
class ReleaseIndex {
public:
  // `scratch` is a directory for it to write in.
  ReleaseIndex(Host& host, const Environment& environment, PackageTool tool, std::string scratch);

  // The last patch of each series, newest first, with the release just before `installed`.
  const std::vector<PublishedRelease>& releases_of(const std::string& name,
                                                   const std::string& installed);
  std::optional<int64_t> day_of(const std::string& name, const std::string& version);

  // Unpacks exact releases into `directory`, without what they require. False if that fails.
  bool unpack(const Strings& releases, const std::string& directory);

private:
  std::optional<PublishedRelease> newest(const std::string& requirement);
  Strings versions_by_pip(const std::string& name);

  Host& m_host;
  PackageTool m_tool;
  Environment m_environment;
  std::string m_scratch;
  std::map<std::string, std::vector<PublishedRelease>> m_releases;
};

} // namespace cuenv
