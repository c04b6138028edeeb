#pragma once

#include "finding/code.hpp"
#include "finding/details.hpp"

namespace cuenv {

// What is at the bottom of a fault. Faults with one cause are shown as one.
struct Cause {
  enum class Kind {
    own,            // no other fault shares it
    toolchain,      // there is none, or it is not whole
    build,          // the package `subject` is built for something other than what it gets
    absence,        // the package that is imported as `subject` is not installed
    requirements,   // wheels that the package `subject` requires are not installed
    files,          // those of `subject`, a distribution, a directory or a file, are the wrong ones
    software,       // the package `subject` needs libraries of other software, which are not found
    import,         // the import of `subject` has failed, or that of a module through it
    compiler,       // ptxas and libdevice
    nvcc,           // the toolchain has none that serves the pin
    driver_library, // the wrong libcuda loads
    driver_age,
    jit,    // the driver is kept from compiling PTX, or is made to
    device, // the GPUs of compute capability `subject` are not supported
  };

  bool operator==(const Cause&) const = default;

  Kind kind = Kind::own;
  std::string subject;
};

// What a rule bears on. Each scope includes those before it.
enum class Scope {
  toolchain, // whether there is one, and the locked one
  probe,     // the probe's computing on the GPU
  all,
};

// What a rule states.
struct Fault {
  bool is_to_be_mended() const { return severity != Severity::note && !is_tolerable; }

  Code code;
  Severity severity;
  std::string message; // names the files involved
  Detail detail;
  Cause cause;
  bool is_symptom = false;       // another fault of this cause, if there is one, explains it better
  std::string package;           // the distribution that is affected; may be empty
  bool is_unreached = false;     // the command is not shown to use that package
  bool depends_on_reach = false; // its weight may change if more packages are shown to be used
  bool is_tolerable = false;     // the job runs, so `cuenv fix` leaves it to the user
  bool awaits_probe = false;     // it rests on versions alone, and the probe may overrule it
  std::string headline; // the cause in a few words, where the message's first line is too much
  Scope scope = Scope::all;
  std::string failing_import; // the module whose import it foretells to fail, which a trial settles
};

using Faults = std::vector<Fault>;

// For faults or findings.
bool has_error(const std::ranges::range auto& faults)
{
  return std::ranges::count(faults, Severity::error, &Fault::severity) > 0;
}

} // namespace cuenv
