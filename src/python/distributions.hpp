#pragma once

#include "python/interpreter.hpp"
#include "python/metadata.hpp"

// The native files of each installed distribution, however it was installed.

namespace cuenv {

struct NativeDistribution {
  std::string path_of(const RecordedFile& library) const;

  Package package;
  std::vector<RecordedFile> libraries;
  std::string source_tree;          // of an editable install, where it is on record
  bool is_conda_cuda_build = false; // conda's record says that it runs on a CUDA in the prefix
};

// From RECORD, from conda-meta, and for an editable install from its source tree.
std::vector<NativeDistribution> native_distributions(Host& host, const Python& python);

// The list of a package's files, as pip or conda keeps it. No descriptor for one above 64 MiB.
Descriptor open_record(Host& host, const std::string& path);
// Whether conda installed the distribution. Its builds keep upstream's metadata, which then lies.
bool is_from_conda(Host& host, const Package& distribution);

// The string or the list `key` in one of conda's records, which is too large to parse whole.
std::string conda_text(std::string_view record, std::string_view key);
Strings conda_list(std::string_view record, std::string_view key);

} // namespace cuenv
