#pragma once

#include "util/text.hpp"

namespace cuenv {

enum class Code {
  toolchain_not_found,
  missing_library,
  missing_symbol,
  missing_version,
  damaged_library,
  soname_mismatch,
  foreign_library,
  shadowed_library,
  mixed_libraries,
  executable_stack,
  missing_framework,
  framework_mismatch,
  cpu_only_build,
  package_conflict,
  import_failed,
  missing_jit_tool,
  missing_compiler,
  compiler_mismatch,
  no_gpu,
  gpu_hidden,
  gpu_busy,
  wrong_driver,
  driver_too_old,
  driver_mismatch,
  unsupported_gpu,
  smoke_failed,
  lock_drift,
  static_tls,
  misplaced_key,
  unverified,
};

// Ordered, so that std::min caps a severity.
enum class Severity { note, warning, error };

std::string_view name_of(Code code);
std::string_view name_of(Severity severity);
Strings code_names();
std::optional<Code> code_named(std::string_view name);

} // namespace cuenv
