// missing-compiler and compiler-mismatch, for nvcc

#include "catalog/gpus.hpp"
#include "catalog/releases.hpp"
#include "judge/rules.hpp"
#include "util/format.hpp"

namespace cuenv {
namespace {

bool is_nvcc_command(const Evidence& evidence)
{
  return evidence.build && evidence.build->tool == Build::Tool::nvcc;
}

Severity weight_of(const Evidence& evidence)
{
  return evidence.profile.compiler ? Severity::error : Severity::warning;
}

// A makefile or a script may go on to choose another than the one that was read from it.
Severity weight_of_choice(const Evidence& evidence)
{
  return evidence.compiler.is_named_by_file() ? Severity::warning : weight_of(evidence);
}

std::string describe(const Nvcc& nvcc)
{
  return nvcc.release ? sformat("nvcc {} at {}", nvcc.release.text(), nvcc.path) : nvcc.path;
}

// "CUDA 12.4", of the toolchain or else of the pin.
std::string pinned_release(const Evidence& evidence)
{
  const Toolchain* toolchain = evidence.toolchain();
  return "CUDA "
         + (toolchain ? toolchain->cuda.version.first(2).text()
                      : evidence.selection.pin.cuda->text());
}

bool is_of_other_major(const Evidence& evidence, const Version& release)
{
  const std::optional<VersionSpec>& pinned = evidence.selection.pin.cuda;
  return evidence.toolchain() ? release[0] != evidence.toolchain()->cuda.version[0]
                              : pinned && !pinned->admits_some(release.first(1));
}

// Unless the profile asks for a compiler, one of any release that the pin admits will do.
bool is_off_the_pin(const Evidence& evidence, const Version& release)
{
  const Toolchain* toolchain = evidence.toolchain();
  const std::optional<VersionSpec>& pinned = evidence.selection.pin.cuda;
  if (evidence.profile.compiler && toolchain) {
    return !release.starts_with(toolchain->cuda.version.first(2));
  }
  return is_of_other_major(evidence, release) || (pinned && !pinned->admits_some(release.first(2)));
}

Fault nvcc_off_the_pin(const Evidence& evidence, const Nvcc& nvcc)
{
  const CompilerEvidence& compiler = evidence.compiler;
  const bool has_right_one = compiler.own && evidence.toolchain()->can_compile
                             && !is_off_the_pin(evidence, compiler.own->release);
  const bool is_sure_to_run = is_nvcc_command(evidence);
  return {.code = Code::compiler_mismatch,
          .severity = is_sure_to_run && is_of_other_major(evidence, nvcc.release)
                          ? Severity::error
                          : weight_of_choice(evidence),
          .message = sformat("{} would be used{}, but profile {} is on {}", describe(nvcc),
                             compiler.named_by.empty() ? "" : ", as " + compiler.named_by + " says",
                             evidence.profile.name, pinned_release(evidence)),
          .detail = CompilerFault{has_right_one ? CompilerFault::nvcc_passed_over
                                                : CompilerFault::nvcc_off_the_pin},
          .cause = {has_right_one ? Cause::Kind::own : Cause::Kind::nvcc},
          .is_symptom = evidence.profile.compiler && !is_sure_to_run};
}

void check_cmake_cache(const Evidence& evidence, Faults& faults)
{
  const CompilerEvidence& compiler = evidence.compiler;
  if (!compiler.cached) {
    return;
  }
  const Nvcc& cached = *compiler.cached;
  const bool is_another = compiler.own
                              ? cached.path != compiler.own->path
                                    && (!cached.release || cached.release != compiler.own->release)
                              : cached.release && is_off_the_pin(evidence, cached.release);
  if (is_another) {
    const std::string& cache = evidence.build->cmake_cache;
    faults.push_back({Code::compiler_mismatch, Severity::warning,
                      sformat("{} was made with {}, and CMake keeps to that; profile {} {}", cache,
                              describe(cached), evidence.profile.name,
                              compiler.own ? "has " + describe(*compiler.own)
                                           : "is on " + pinned_release(evidence)),
                      CompilerFault{CompilerFault::stale_cmake_cache}});
  }
}

void check_architectures(const Evidence& evidence, const Nvcc& nvcc, Faults& faults)
{
  // The catalog cannot tell what a later release than its own has added.
  if (!release_of(nvcc.release) || is_nvcc_command(evidence)) {
    return;
  }
  Strings beyond;
  for (const Architecture& each : evidence.profile.cuda_arch) {
    const GpuFamily* family = family_of(each.capability);
    if (each.capability < oldest_capability(nvcc.release)
        || (family && nvcc.release < family->first_cuda)) {
      beyond.push_back(dotted(each.capability));
    }
  }
  if (!beyond.empty()) {
    faults.push_back({Code::compiler_mismatch, weight_of(evidence),
                      sformat("{} cannot build for compute capability {}, which cuda_arch names",
                              describe(nvcc), join(beyond, ", ")),
                      CompilerFault{CompilerFault::unknown_architecture}});
  }
}

} // namespace

void check_compiler(const Evidence& evidence, Faults& faults)
{
  const Toolchain* toolchain = evidence.toolchain();
  if (evidence.profile.compiler && toolchain && !toolchain->lacks_for_building.empty()) {
    faults.push_back(
        {Code::missing_compiler,
         Severity::error,
         sformat("profile {} asks for a compiler, but {} lacks {}", evidence.profile.name,
                 toolchain->cuda.describe(), summarize(toolchain->lacks_for_building, 5)),
         CompilerFault{CompilerFault::no_compiler},
         {Cause::Kind::nvcc}});
  }
  if (evidence.profile.compiler && toolchain && toolchain->lacks_cudnn_header) {
    const Installation& cudnn = *toolchain->cudnn;
    faults.push_back({Code::missing_compiler, Severity::error,
                      sformat("profile {} asks for a compiler, but {} lacks cudnn.h",
                              evidence.profile.name, cudnn.describe()),
                      CompilerFault{CompilerFault::no_cudnn_header}});
  }
}

void check_nvcc_in_use(const Evidence& evidence, Faults& faults)
{
  const Toolchain* toolchain = evidence.toolchain();
  const std::optional<Nvcc>& nvcc = evidence.compiler.in_use;
  // Under that key the missing toolchain says it all.
  if (evidence.profile.compiler ? !toolchain : !evidence.build) {
    return;
  }
  if (nvcc && nvcc->release && is_off_the_pin(evidence, nvcc->release)) {
    faults.push_back(nvcc_off_the_pin(evidence, *nvcc));
  } else if (nvcc) {
    check_architectures(evidence, *nvcc, faults);
  }
  check_cmake_cache(evidence, faults);
  if (!nvcc && evidence.build && !evidence.build->nvcc.empty()) {
    faults.push_back({Code::missing_compiler, weight_of_choice(evidence),
                      sformat("{} leads to {}, which is not there", evidence.compiler.named_by,
                              evidence.build->nvcc),
                      CompilerFault{CompilerFault::nvcc_passed_over}});
    return;
  }
  if (evidence.profile.compiler) {
    return;
  }
  const std::optional<Nvcc>& own = evidence.compiler.own;
  if (!nvcc && (!evidence.compiler.cached || !evidence.compiler.cached->release)) {
    faults.push_back({Code::missing_compiler,
                      is_nvcc_command(evidence) ? Severity::error : Severity::warning,
                      sformat("the command builds CUDA code, but there is no nvcc {}on PATH",
                              toolchain ? sformat("in {} or ", toolchain->cuda.describe()) : ""),
                      CompilerFault{CompilerFault::no_compiler},
                      {Cause::Kind::nvcc}});
  } else if (nvcc && own && nvcc->path == own->path && !toolchain->can_compile) {
    faults.push_back({Code::missing_compiler,
                      Severity::warning,
                      sformat("{} cannot build without {}", describe(*own),
                              summarize(toolchain->lacks_for_building, 5)),
                      CompilerFault{CompilerFault::no_compiler},
                      {Cause::Kind::nvcc}});
  }
}

} // namespace cuenv
