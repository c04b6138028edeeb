#pragma once

#include "host/host.hpp"
#include "util/text.hpp"

namespace cuenv {

constexpr const char* k_project_file = "cuenv.toml";
constexpr const char* k_local_file = "cuenv.local.toml";
constexpr const char* k_lock_file = "cuenv.lock";
constexpr size_t k_most_lock_mebibytes = 32;

struct ProjectFile {
  bool operator==(const ProjectFile&) const = default;

  std::string path;
  std::string content;
};

// A directory with a cuenv.toml. Its files are read once, so that what is trusted is what is used.
struct Project {
  // The nearest one at or above the working directory.
  static std::optional<Project> find(Host& host);
  // The same, but throws if there is none.
  static Project expect(Host& host);
  // The one in `directory`; nothing for an empty name.
  static std::optional<Project> at(Host& host, const std::string& directory);
  // The nearest one's directory alone; empty outside a project.
  static std::string find_directory(Host& host);

  const ProjectFile* file(std::string_view name) const;

  std::string directory;
  std::vector<ProjectFile> files; // those of the three that exist
};

} // namespace cuenv
