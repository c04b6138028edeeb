#pragma once

#include "install/inventory.hpp"

#include <set>

// What the installers' records say of each file of an environment. A file that is as its record has
// it can be fetched again. Any other may be somebody's work.

namespace cuenv {

// Names of packages, as an Inventory has them.
using PackageNames = std::set<std::string>;

// Every path here is relative to the environment.
class InstalledFiles {
public:
  struct Owner {
    std::string name;
    std::string metadata; // the .dist-info or its kin, or conda's record
    std::string record;   // the file in that which is written last
    int64_t recorded_ns = 0;
  };

  struct Entry {
    size_t owner = 0;
    std::string sha256; // empty if the record has none
    int64_t size = -1;
    bool is_link = false;
  };

  // `tree` is an environment, or the files that a fix has saved of one.
  InstalledFiles(const Host& host, const std::string& tree);

  const std::vector<Owner>& owners() const { return m_owners; }
  // The packages whose records list `path`.
  PackageNames listing(const std::string& path) const;
  // Those of them that have it just as `file` is.
  PackageNames vouching_for(const std::string& path, const std::string& file) const;
  bool has_hash_of(const std::string& path) const;
  bool lists_anything_below(const std::string& directory) const;
  // In order, each once.
  Strings files_of(const PackageNames& names) const;

private:
  void add_conda_package(Host& host, const Package& package);
  void add_distribution(Host& host, const Package& package);
  void add_owner(const Package& package, const std::string& record);
  void add_file(const std::string& directory, std::string_view path, Entry entry);

  std::string m_tree;
  std::vector<Owner> m_owners;
  std::multimap<std::string, Entry> m_entries;
};

// The files of these packages that are there and are not as they were installed, by full path.
Strings edited_files_of(const Host& host, const std::string& prefix, const PackageNames& names);

// Python makes it anew, so it is nobody's work.
bool is_bytecode(std::string_view path);
// The file that a path's bytecode is made from; the path itself if it is no bytecode.
std::string source_of(const std::string& path);

} // namespace cuenv
