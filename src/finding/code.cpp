#include "finding/code.hpp"

namespace cuenv {
namespace {

constexpr std::string_view k_code_names[] = {
    "toolchain-not-found",
    "missing-library",
    "missing-symbol",
    "missing-version",
    "damaged-library",
    "soname-mismatch",
    "foreign-library",
    "shadowed-library",
    "mixed-libraries",
    "executable-stack",
    "missing-framework",
    "framework-mismatch",
    "cpu-only-build",
    "package-conflict",
    "import-failed",
    "missing-jit-tool",
    "missing-compiler",
    "compiler-mismatch",
    "no-gpu",
    "gpu-hidden",
    "gpu-busy",
    "wrong-driver",
    "driver-too-old",
    "driver-mismatch",
    "unsupported-gpu",
    "smoke-failed",
    "lock-drift",
    "static-tls",
    "misplaced-key",
    "unverified",
};
static_assert(std::size(k_code_names) == static_cast<size_t>(Code::unverified) + 1);

} // namespace

std::string_view name_of(Code code)
{
  return k_code_names[static_cast<size_t>(code)];
}

std::string_view name_of(Severity severity)
{
  constexpr std::string_view k_names[] = {"note", "warning", "error"};
  return k_names[static_cast<size_t>(severity)];
}

Strings code_names()
{
  return {std::begin(k_code_names), std::end(k_code_names)};
}

std::optional<Code> code_named(std::string_view name)
{
  return enum_named<Code>(k_code_names, name);
}

} // namespace cuenv
