// missing-compiler and compiler-mismatch, for the C++ compiler that nvcc runs

#include "judge/rules.hpp"
#include "util/format.hpp"

namespace cuenv {
namespace {

using Reader = NamedHostCompiler::Reader;
using Tool = Build::Tool;

// Whether the command is sure to heed a setting of this kind.
bool heeds(const Evidence& evidence, Reader reader)
{
  const std::optional<Build>& build = evidence.build;
  switch (reader) {
  case Reader::nvcc:
    return true;
  case Reader::cmake:
    return build && build->tool == Tool::cmake;
  case Reader::torch:
    return build && build->tool == Tool::python && evidence.selection.pin.leader == "torch";
  }
  return false;
}

// CMake and nvcc leave CC and CXX to the code that is not CUDA's.
bool may_heed(const Evidence& evidence, Reader reader)
{
  const std::optional<Build>& build = evidence.build;
  return reader == Reader::nvcc || !build
         || (build->tool != Tool::nvcc && (build->tool != Tool::cmake || reader == Reader::cmake));
}

std::string limit_of(const Evidence& evidence, const HostCompiler& compiler)
{
  const std::optional<Nvcc>& nvcc =
      evidence.compiler.own ? evidence.compiler.own : evidence.compiler.in_use;
  return sformat("nvcc{} takes none later than {}",
                 nvcc && nvcc->release ? " " + nvcc->release.first(2).text() : "",
                 evidence.selection.host_compilers->limits.of(compiler.family));
}

void check_named(const Evidence& evidence, const NamedHostCompiler& named, Faults& faults)
{
  const std::optional<HostCompiler>& compiler = named.compiler;
  if (!may_heed(evidence, named.reader)
      || (compiler && evidence.selection.host_compilers->limits.admits(*compiler))) {
    return;
  }
  const bool is_fatal = evidence.profile.compiler && heeds(evidence, named.reader);
  faults.push_back({compiler ? Code::compiler_mismatch : Code::missing_compiler,
                    is_fatal ? Severity::error : Severity::warning,
                    compiler ? sformat("{} chooses {}, but {}", named.setting, compiler->describe(),
                                       limit_of(evidence, *compiler))
                             : named.setting + " names no compiler",
                    CompilerFault{CompilerFault::unfit_host_compiler, named.setting}});
}

} // namespace

void check_host_compiler(const Evidence& evidence, Faults& faults)
{
  const std::optional<HostCompilers>& compilers = evidence.selection.host_compilers;
  if (!compilers) {
    return;
  }
  for (const NamedHostCompiler& named : compilers->named) {
    check_named(evidence, named, faults);
  }
  const bool is_told_by_cmake =
      heeds(evidence, Reader::cmake)
      && find_by(compilers->named, &NamedHostCompiler::reader, Reader::cmake);
  // Without a toolchain there is no view in which to put another.
  const bool is_mended =
      !compilers->needs_another() && (evidence.toolchain() || !compilers->substitute);
  if (is_mended || is_told_by_cmake) {
    return;
  }
  const std::optional<HostCompiler>& usual = compilers->usual;
  faults.push_back({usual ? Code::compiler_mismatch : Code::missing_compiler,
                    evidence.profile.compiler ? Severity::error : Severity::warning,
                    usual ? sformat("the host compiler is {}, but {}", usual->describe(),
                                    limit_of(evidence, *usual))
                          : "nvcc needs gcc and g++, which are not on PATH",
                    CompilerFault{CompilerFault::no_compiler}});
}

} // namespace cuenv
