#pragma once

#include "elf/fatbin.hpp"
#include "finding/details.hpp"
#include "gpu/probe_run.hpp"
#include "gpu/ptx_jit.hpp"
#include "observe/tried_imports.hpp"
#include "plan/driver_variables.hpp"
#include "plan/intent.hpp"
#include "simulate/simulation.hpp"
#include "toolchain/selection.hpp"

// Everything that the rules may know, as plain values. Only observe/ writes to them.

namespace cuenv {

// The command, as far as it could be followed.
struct CommandEvidence {
  // Why the model of the loader does not cover a program.
  enum class Limit {
    none,
    unreadable,
    other_processor,
    statically_linked,
    other_loader,
    setuid,
    static_cuda_runtime
  };

  Command::Kind kind = Command::Kind::native;
  std::string program;    // the file to exec
  std::string executable; // the ELF file that does the work; may be empty
  Strings unverified;     // what could not be followed, in words
  Handoff handoff;
  Limit limit = Limit::none;
  std::string limit_detail; // why it is unreadable, or the other loader's path
  std::optional<DamagedFile> damage;
};

// The toolchain's file for a name.
struct PinnedFile {
  std::string path;
  std::string real_path;
};

struct ToolchainEvidence {
  std::map<std::string, PinnedFile> files; // for the names that are asked for, where it has them
  std::vector<DamagedFile> lost_files;     // those that are no files any more, by real path
  bool has_all_that_is_needed = false;
};

// One of NVIDIA's libraries that would load.
struct LibraryEvidence {
  Version release;              // exact; unknown where only its major shows
  Version built_for_cuda;       // for the part of cuDNN that tells
  Strings displaces_beside;     // loaded files of its component that lie beside another build of it
  std::string stands_in_for;    // the package whose own wheel of this library is not installed
  bool is_pinned_build = false; // the toolchain's own, wherever it lies, or as good as that
  bool is_stub_driver = false;
};

// What the disk shows of a library that does not resolve.
struct Absence {
  Strings copies;                   // files of that name, off the search path
  std::optional<Package> lost_from; // a distribution that records the file, which is gone
  bool is_damaged = false;          // or that file is there and cannot be loaded
  std::string wheel_lacked_by;      // a package that requires its wheel, which is not installed
};

// An entry of LD_LIBRARY_PATH with other builds of libraries that the system's own tools use.
struct Shadow {
  std::string directory;
  std::string real_directory;
  Strings libraries;
};

// A GPU library that several distributions record.
struct SharedFile {
  struct Claim {
    Package package;
    int64_t size; // -1 if the record gives none
  };

  std::string path;
  std::string real_path;
  int64_t size; // on the disk
  std::vector<Claim> claims;
};

// What XLA would compile a framework's kernels with.
struct JitTools {
  std::string ptxas;     // empty if there is none
  Version ptxas_version; // read only where there is something to hold it against
  bool has_libdevice = false;
  bool has_built_in_ptxas = false;
};

// Something that a package runs or compiles with, and that is not where it looks.
struct MissingTool {
  std::string package;
  CatalogEntry::Tool tool;
  std::string named; // the value of the tool's variable, if that is set
};

// A compiled module that was built for NumPy 1.
struct OldNumpyModule {
  LoadedFile file;
  bool is_sure_to_load = false; // if its package is imported
};

// A package that the script or the profile names, and that files do not show.
struct AbsentPackage {
  std::string name; // as it is imported
  bool is_framework = false;
  bool is_sure_to_be_imported = false;
  bool may_be_found = false;     // by ways that files do not show
  std::string local_environment; // one in the project's directory that has it, if any
};

// The GPU code in a loaded file.
struct GpuCode {
  size_t size = 0;
  std::optional<std::vector<GpuContainer>> containers; // nothing if it cannot be read
  std::vector<GpuContainer> relocatable;               // what -rdc=true keeps for linking anew
};

struct Nvcc {
  std::string path; // the real file
  Version release;  // unknown if that does not tell
};

// What a build would compile with.
struct CompilerEvidence {
  bool is_named_by_file() const { return named_by.starts_with('/'); }

  std::optional<Nvcc> own;    // the toolchain's
  std::optional<Nvcc> in_use; // the one that would run
  std::string named_by;       // what chose that, as "CUDACXX"; empty for PATH
  std::optional<Nvcc> cached; // the one in the build's CMake cache; its file may be gone
};

// A companion that would load as another build than the locked one.
struct DriftedCompanion {
  bool operator==(const DriftedCompanion&) const = default;

  std::string real_path;
  std::string line;
};

// How what was found differs from the lock, in a line for each library.
struct Drift {
  // The environment's own, where the lock was made from them and they are not used.
  Strings in_wheels;
  Strings in_toolchain;
  std::vector<DriftedCompanion>
      in_companions; // NCCL and its kin, which are no part of the toolchain
};

struct Evidence {
  bool is(Command::Kind kind) const { return command && command->kind == kind; }
  // Whether the GPU is to be tested.
  bool uses_gpu() const
  {
    return profile.gpu != GpuMode::off && !is(Command::Kind::package_manager);
  }
  // Null if there is none.
  const Toolchain* toolchain() const
  {
    return selection.toolchain ? &*selection.toolchain : nullptr;
  }
  // Whether the profile or the lock asks for the toolchain, and not the command's needs alone.
  bool has_users_pin() const
  {
    return profile.pins_cuda() || profile.compiler || selection.pin.needs_cudnn || lock.entry;
  }
  // Whether CUDA comes from the wheels in the Python environment.
  bool runs_on_wheels() const { return toolchain() && toolchain()->cuda.is_environments_wheel(); }
  // Whether the toolchain's cuDNN would give way to one that `cuenv install` fetches.
  bool can_replace_cudnn() const
  {
    return toolchain()->cudnn->source > Source::environment && !lock.entry
           && selection.pin.cuda_root.empty();
  }
  // Nothing if the job's imports have not been tried, or cannot be here.
  std::optional<bool> have_imports_worked() const
  {
    return tried ? tried->have_worked() : std::nullopt;
  }

  const Framework* framework_named(std::string_view name) const;
  const GpuPackage* package_named(std::string_view name) const;
  const PinnedFile* pinned_file(const std::string& name) const;
  // The major and minor version of the NVRTC that would load for that CUDA, if its files tell.
  Version nvrtc_release(int cuda_major) const;
  // A name for an object that a fault can hold, and the way back.
  LoadedFile file_of(const Simulation& simulation, const Object& object) const;
  std::pair<const Simulation&, const Object&> at(LoadedFile file) const;
  // Blank for what was not looked at.
  const LibraryEvidence& library(const Object& object) const;
  const Absence& absence(const Role& role, const std::string& requested) const;

  // What is asked for.
  Profile profile;
  bool is_ambient = false;
  LockedProfile lock;
  std::optional<CommandEvidence> command; // none: the Python environment alone
  std::optional<Build> build;
  std::optional<std::string> visible_devices;
  PtxJit ptx_jit;
  DriverVariables driver_variables; // what the job's own scripts did to those two
  Strings launch_options;           // those that take the place of the profile's keys
  Strings assumptions;              // what was taken for granted about an image, in words

  // The Python environment.
  std::optional<Python> python;
  bool is_python_guessed = false; // the command does not name it
  bool lacks_python = false;      // the profile names an environment that is not there
  std::vector<Framework> frameworks;
  Strings imported;               // the modules that the script imports anywhere
  Strings reached;                // those that the command is shown to import
  Strings reached_on_other_paths; // with those behind a script's changes to the search paths
  Strings unread;                 // what could not be read for imports, in words
  bool has_all_imports = false;   // those of installed packages have been followed too
  std::vector<AbsentPackage> absent_packages;
  std::vector<GpuPackage> packages;
  std::vector<NativeDistribution> native_distributions;
  std::map<std::string, std::string>
      stated_versions; // of those that the profile or the catalog has limits on
  // For each package, the wheels that it requires, would load from, and does not have.
  std::map<std::string, Strings> absent_wheels;
  std::vector<SharedFile> shared_files;
  std::map<std::string, JitTools> jit_tools; // by framework
  std::vector<MissingTool> missing_tools;
  std::vector<OldNumpyModule> old_numpy_modules; // where NumPy 2 is installed
  std::optional<TriedImports> tried;             // none: no Python was run

  // The toolchain.
  Selection selection;
  ToolchainEvidence toolchain_files;
  CompilerEvidence compiler;
  Drift drift;
  uint64_t static_tls = 0; // what is reserved for the guard's sake

  // What would load.
  std::vector<Simulation> simulations;
  std::map<std::string, LibraryEvidence> libraries;                // by real path
  std::map<std::pair<std::string, std::string>, Absence> absences; // by package and requested name
  std::vector<Shadow> shadows;
  std::map<std::string, Version> static_runtimes; // the CUDA linked into a file, by real path

  // Where it would run. The last two are empty before the probe.
  Machine machine;
  std::map<std::string, GpuCode> gpu_code; // by real path
  std::vector<ProbeResult> probe_results;
};

struct ObjectInProcess {
  const Simulation& simulation;
  const Object& object;
  const Role& role;
};

struct RequestInProcess {
  const Simulation& simulation;
  const Request& request;
  const Object* object; // null if it fails
  const Role& role;
};

// Those of each process in turn, less the loads that were undone.
std::vector<ObjectInProcess> all_objects(const Evidence& evidence);
std::vector<RequestInProcess> all_requests(const Evidence& evidence);

} // namespace cuenv
