#pragma once

#include "host/host.hpp"
#include "toolchain/toolchain.hpp"

namespace cuenv {

struct LockedLibrary {
  std::string version;
  std::string build_id;
  std::string package; // empty if it came in none that is known

  // "11.11.3.6 (build 1a2b3c4d5e6f)".
  std::string describe() const;
};

// One build of NCCL or its kin. It is no part of the toolchain, so `install` never fetches it.
struct LockedCompanion {
  // The file at `path`, which came in `package` if that is not null.
  static LockedCompanion of(Host& host, const std::string& soname, const std::string& path,
                            const Package* package);

  std::string soname;
  LockedLibrary library; // where it has a package, the version is that package's
  Package::Source source = Package::Source::pypi;
  std::string package_build; // conda's
};

// The nvcc of a profile that asks for one. It may come from another place than the libraries.
struct LockedCompiler {
  // The toolchain has to have an nvcc.
  static LockedCompiler of(Host& host, const Toolchain& toolchain);

  std::string version;
  std::vector<Package> packages; // those of a whole toolchain with this nvcc, less cuDNN's
};

// One profile's toolchain on one platform.
struct LockEntry {
  static LockEntry of(Host& host, const Toolchain& toolchain);

  // Whether the installation holds every locked build of its product.
  bool is_held_by(Host& host, const Installation& installation) const;
  // For each library that differs, what is locked and what is found.
  Strings drift_of(Host& host, const Toolchain& toolchain) const;
  // The same, for only those locked libraries that the installation has.
  Strings drift_within(Host& host, const Installation& installation) const;

  std::string cuda;
  std::string cudnn;
  bool is_from_environment = false;               // the Python environment's own
  std::map<std::string, LockedLibrary> libraries; // by soname
  std::vector<Package> packages;
  // Sorted. A soname comes twice where two frameworks each load a build of their own.
  std::vector<LockedCompanion> companions;
  std::optional<LockedCompiler> compiler;
};

// The content of cuenv.lock.
class Lock {
public:
  struct Place {
    std::string profile;
    std::string platform;
  };

  // Whether a text says that it is, even if it does not parse.
  static bool is_in_newer_format(std::string_view text);
  // Throws for a malformed file, and for one in a newer format.
  static Lock parse(std::string_view text, const std::string& file);

  std::string text() const;
  // The profile's entry for this machine's platform; null if there is none.
  const LockEntry* find(const std::string& profile) const;
  bool has_profile(const std::string& profile) const { return m_entries.contains(profile); }
  void set(const std::string& profile, LockEntry entry);
  void keep_only(const Strings& profiles);
  // Adds the entries that this lock lacks, and returns where the two have different ones.
  std::vector<Place> add_entries_of(const Lock& other);

private:
  std::map<std::string, std::map<std::string, LockEntry>> m_entries; // by profile, then platform
};

// Whether a lock may hold this name or version, which has nothing that an installer would act on.
bool is_plain_word(std::string_view text);

// "linux-x86_64".
std::string_view platform_name();

} // namespace cuenv
