#pragma once

#include "version/version.hpp"

#include <variant>

// What exactly is wrong, for the files in fix/faults/ to go by. Nothing here says what to do.

namespace cuenv {

// An object in one of the evidence's simulated processes.
struct LoadedFile {
  size_t process = 0;
  size_t object = 0;
};

struct MissingLibrary {
  enum Kind {
    no_toolchain, // none serves the profile; this one alone has no request
    not_in_toolchain,
    not_in_wheels,     // which the toolchain is made of
    for_other_cuda,    // it belongs to `cuda`
    for_other_cudnn,   // than the wheel's, which another package needs
    search_path_reset, // the toolchain has it
    lost_from_package,
    of_driver,
    of_other_software,
  };

  Kind kind;
  size_t process = 0;
  size_t request = 0;
  Version cuda;
};

// One that loads, or would, and is not the right one.
struct WrongLibrary {
  enum Kind {
    damaged,          // the file at the path `subject`
    executable_stack, // the same
    misleading_link,  // the same
    hides_systems,    // the directory `subject` of LD_LIBRARY_PATH does
    large_static_tls,
    by_plain_name,            // a name without a version leads to another release
    from_other_release,       // than its siblings; `file` is the one
    cudnn_too_old,            // `file` is, for the framework `subject`
    cudnn_for_other_cuda,     // `file` is not for `cuda`
    cudnn_of_other_framework, // which runs on another CUDA in the same process
  };

  Kind kind;
  std::string subject;
  LoadedFile file;
  Version cuda;
};

// Another build than the toolchain's.
struct ForeignLibrary {
  LoadedFile file;
  bool is_pinned_by_user = false;
  bool is_needed = false;
};

struct MissingSymbols {
  LoadedFile importer;
  std::optional<LoadedFile> provider;
  std::string first_name;  // of a symbol or a version
  bool is_abi = false;     // the importer was built against another release of its framework
  bool fails_load = false; // and not only a later call
};

struct PackageFault {
  enum Kind {
    no_environment,
    not_installed, // `subject` is the name that it is imported by
    unmet,         // `subject` is the requirement
    on_no_index,   // the same for one that no installer will find, and `subject` says what to do
    // `subject` is a framework.
    cpu_build,
    off_the_pin,
    for_other_python,
    not_understood,
    // `subject` is a distribution.
    incomplete,
    no_build_for_cuda,
    for_other_cuda, // than its framework
    no_version,
  };

  Kind kind;
  std::string subject;
};

struct FailedImport {
  size_t index = 0; // among the failures of the evidence's tried imports
};

// Several distributions own one file.
struct OverwrittenFile {
  std::string rightful_owner;
  std::string version; // of that one
  Strings others;
};

struct LockFault {
  enum Kind { no_entry, other_libraries, other_compiler, other_companion };

  Kind kind;
  size_t companion = 0; // the locked one, among the entry's
  LoadedFile file;      // what loads in its place
};

struct CompilerFault {
  enum Kind {
    no_compiler, // no nvcc for the pin, or no g++ for that
    no_cudnn_header,
    nvcc_passed_over, // something leads past the toolchain's
    nvcc_off_the_pin,
    stale_cmake_cache,
    unknown_architecture,
    unfit_host_compiler, // `setting` chooses it
  };

  Kind kind;
  std::string setting;
};

// XLA lacks a ptxas that will do, or libdevice.
struct MissingXlaTool {
  std::string framework;
};

struct MissingPackageTool {
  size_t index = 0; // among the evidence's missing tools
};

struct DriverFault {
  enum Kind {
    absent,
    no_device,
    no_device_access,
    not_in_container,
    no_libraries, // for the kernel module that is loaded
    off_search_path,
    unloadable,
    stray_library, // the one at `path` is a stub, or is not for this kernel module
    changed_under_kernel,
    compat_in_image,
    linux_driver_in_wsl,
    too_old,         // it has to be `needed`, and runs CUDA up to `ceiling`; either may be unknown
    older_than_cuda, // the same, but most of that CUDA works
    status,          // the driver has returned `number`
  };

  Kind kind;
  std::string path;
  Version needed;
  Version ceiling;
  int number = 0;
};

struct GpuFault {
  enum Kind {
    hidden_by_shell,
    hidden_by_script,
    misnamed_by_script,
    // For a GPU of `capability`.
    dropped_by_cuda,
    dropped_by_cudnn,
    no_kernels, // in `package`, or in the program if that is empty
    ptx_too_new,
    only_ptx, // which the driver cannot compile
    // What the probe has met.
    no_jit,
    library_unsupported,
    library_failed,
    library_slow,
    timed_out,
    wrong_result,
    failed,
  };

  Kind kind;
  int capability = 0;
  std::string package;
};

// In how the command is written or started.
struct LaunchFault {
  enum Kind {
    misplaced_key,
    harmful_variable,
    on_other_nodes,
    in_container,
    nothing_seen,
    hides_module
  };

  Kind kind;
  std::string variable;
};

// The first stands for a fault that needs no fix, or whose cause says it all.
using Detail =
    std::variant<std::monostate, MissingLibrary, WrongLibrary, ForeignLibrary, MissingSymbols,
                 PackageFault, FailedImport, OverwrittenFile, LockFault, CompilerFault,
                 MissingXlaTool, MissingPackageTool, DriverFault, GpuFault, LaunchFault>;

} // namespace cuenv
