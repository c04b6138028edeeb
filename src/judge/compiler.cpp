// missing-compiler and compiler-mismatch, for nvcc

#include "catalog/gpus.hpp"
#include "catalog/releases.hpp"
#include "judge/fixes.hpp"
#include "judge/rules.hpp"
#include "util/format.hpp"

#include <algorithm>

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

bool is_named_by_file(const Evidence& evidence)
{
  return evidence.compiler.named_by.starts_with('/');
}

// A makefile or a script may go on to choose another than the one that was read from it.
Severity weight_of_choice(const Evidence& evidence)
{
  return is_named_by_file(evidence) ? Severity::warning : weight_of(evidence);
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

// Where the toolchain has the right nvcc, something leads past it.
Fix by_using_own(const Evidence& evidence)
{
  const std::string& named_by = evidence.compiler.named_by;
  if (named_by.empty()) {
    return Fix::by_setting("compiler", true);
  }
  if (is_one_of(named_by, {"CUDACXX", "CUDA_HOME"})) {
    return Fix::by_hand(Manual::project,
                        sformat("take {} out of the profile's env and the command", named_by));
  }
  return Fix::by_hand(
      is_named_by_file(evidence) ? Manual::project : Manual::shell,
      sformat("take that toolkit's path out of {}, so that the nvcc on PATH and CUDA_HOME count",
              named_by));
}

void check_release(const Evidence& evidence, const Nvcc& nvcc, Findings& findings)
{
  if (!nvcc.release || !is_off_the_pin(evidence, nvcc.release)) {
    return;
  }
  const CompilerEvidence& compiler = evidence.compiler;
  const bool has_right_one = compiler.own && evidence.toolchain()->can_compile
                             && !is_off_the_pin(evidence, compiler.own->release);
  const bool is_sure_to_run = is_nvcc_command(evidence);
  Finding finding{
      .code = Code::compiler_mismatch,
      .severity = is_sure_to_run && is_of_other_major(evidence, nvcc.release)
                      ? Severity::error
                      : weight_of_choice(evidence),
      .message = sformat("{} would be used{}, but profile {} is on {}", describe(nvcc),
                         compiler.named_by.empty() ? "" : ", as " + compiler.named_by + " says",
                         evidence.profile.name, pinned_release(evidence)),
      .fix = has_right_one ? by_using_own(evidence) : by_getting_compiler(evidence),
      .cause = {has_right_one ? Cause::Kind::own : Cause::Kind::nvcc},
      .is_symptom = evidence.profile.compiler && !is_sure_to_run};
  if (!has_right_one && evidence.build && !evidence.build->nvcc.empty()) {
    finding.fix = finding.fix.then(by_using_own(evidence));
  }
  findings.push_back(std::move(finding));
}

void check_cmake_cache(const Evidence& evidence, Findings& findings)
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
    findings.push_back(
        {Code::compiler_mismatch, Severity::warning,
         sformat("{} was made with {}, and CMake keeps to that; profile {} {}", cache,
                 describe(cached), evidence.profile.name,
                 compiler.own ? "has " + describe(*compiler.own)
                              : "is on " + pinned_release(evidence)),
         Fix::by_hand(Manual::build,
                      sformat("remove {0}/CMakeCache.txt and {0}/CMakeFiles, and configure again "
                              "under `cuenv run`",
                              dir_name(cache)))});
  }
}

void check_architectures(const Evidence& evidence, const Nvcc& nvcc, Findings& findings)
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
    findings.push_back(
        {Code::compiler_mismatch, weight_of(evidence),
         sformat("{} cannot build for compute capability {}, which cuda_arch names", describe(nvcc),
                 join(beyond, ", ")),
         Fix::by_hand(Manual::project, "take that out of cuda_arch, or pin a CUDA that has it")});
  }
}

} // namespace

void check_compiler(const Evidence& evidence, Findings& findings)
{
  const Toolchain* toolchain = evidence.toolchain();
  if (evidence.profile.compiler && toolchain && !toolchain->lacks_for_building.empty()) {
    findings.push_back(
        {Code::missing_compiler,
         Severity::error,
         sformat("profile {} asks for a compiler, but {} lacks {}", evidence.profile.name,
                 toolchain->cuda.describe(), summarize(toolchain->lacks_for_building, 5)),
         by_getting_compiler(evidence),
         {Cause::Kind::nvcc}});
  }
  if (evidence.profile.compiler && toolchain && toolchain->lacks_cudnn_header) {
    const Installation& cudnn = *toolchain->cudnn;
    findings.push_back(
        {Code::missing_compiler, Severity::error,
         sformat("profile {} asks for a compiler, but {} lacks cudnn.h", evidence.profile.name,
                 cudnn.describe()),
         evidence.can_replace_cudnn()
             ? by_installing_toolchain(evidence)
             : Fix::by_hand(Manual::project,
                            "set cudnn_root to a cuDNN that has its include/ directory")});
  }
}

void check_nvcc_in_use(const Evidence& evidence, Findings& findings)
{
  const Toolchain* toolchain = evidence.toolchain();
  const std::optional<Nvcc>& nvcc = evidence.compiler.in_use;
  // Under that key the missing toolchain says it all.
  if (evidence.profile.compiler ? !toolchain : !evidence.build) {
    return;
  }
  if (nvcc) {
    check_release(evidence, *nvcc, findings);
  }
  if (nvcc && !(nvcc->release && is_off_the_pin(evidence, nvcc->release))) {
    check_architectures(evidence, *nvcc, findings);
  }
  check_cmake_cache(evidence, findings);
  if (!nvcc && evidence.build && !evidence.build->nvcc.empty()) {
    findings.push_back({Code::missing_compiler, weight_of_choice(evidence),
                        sformat("{} leads to {}, which is not there", evidence.compiler.named_by,
                                evidence.build->nvcc),
                        by_using_own(evidence)});
    return;
  }
  if (evidence.profile.compiler) {
    return;
  }
  const std::optional<Nvcc>& own = evidence.compiler.own;
  if (!nvcc && (!evidence.compiler.cached || !evidence.compiler.cached->release)) {
    findings.push_back({Code::missing_compiler,
                        is_nvcc_command(evidence) ? Severity::error : Severity::warning,
                        sformat("the command builds CUDA code, but there is no nvcc {}on PATH",
                                toolchain ? sformat("in {} or ", toolchain->cuda.describe()) : ""),
                        by_getting_compiler(evidence),
                        {Cause::Kind::nvcc}});
  } else if (nvcc && own && nvcc->path == own->path && !toolchain->can_compile) {
    findings.push_back({Code::missing_compiler,
                        Severity::warning,
                        sformat("{} cannot build without {}", describe(*own),
                                summarize(toolchain->lacks_for_building, 5)),
                        by_getting_compiler(evidence),
                        {Cause::Kind::nvcc}});
  }
}

} // namespace cuenv
