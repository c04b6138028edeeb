// shadowed-library

#include "judge/rules.hpp"
#include "util/format.hpp"

namespace cuenv {
namespace {

// The entry may be all that leads to the toolchain, which then has to be named first.
Fix by_doing_without(const Evidence& evidence, const std::string& directory,
                     const std::string& real_directory)
{
  Fix fix;
  if (const Toolchain* toolchain = evidence.toolchain()) {
    for (const Installation* part : toolchain->parts()) {
      const bool is_named_with_cuda =
          part != &toolchain->cuda && part->root == toolchain->cuda.root;
      if (part->source == Source::inherited_path && !is_named_with_cuda
          && (is_within(real_directory, part->root) || is_within(directory, part->root))) {
        fix = fix.then(
            SetProfileKey{part == &toolchain->cuda ? "cuda_root" : "cudnn_root", part->root});
      }
    }
  }
  return fix.then(ByHand{
      Manual::shell,
      sformat("take {} off LD_LIBRARY_PATH: `cuenv run` supplies CUDA without it", directory)});
}

} // namespace

void check_shadowed_libraries(const Evidence& evidence, Findings& findings)
{
  for (const auto& [directory, real_directory, libraries] : evidence.shadows) {
    if (contains(evidence.profile.library_path, directory)) {
      continue;
    }
    findings.push_back(
        {.code = Code::shadowed_library,
         .severity = Severity::warning,
         .message = sformat(
             "{} on LD_LIBRARY_PATH hides the system's {} from programs such as ssh and git",
             directory, summarize(libraries, 4)),
         .fix = by_doing_without(evidence, directory, real_directory),
         .cause = {Cause::Kind::files, real_directory},
         .is_symptom = true,
         .is_tolerable = true});
  }
}

} // namespace cuenv
