// shadowed-library

#include "judge/rules.hpp"
#include "util/format.hpp"

namespace cuenv {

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
         .fix = Fix::by_hand(sformat(
             "take {} off LD_LIBRARY_PATH: `cuenv run` supplies CUDA without it", directory)),
         .cause = {Cause::Kind::files, real_directory},
         .is_symptom = true});
  }
}

} // namespace cuenv
