// shadowed-library

#include "judge/rules.hpp"
#include "util/format.hpp"

namespace cuenv {

void check_shadowed_libraries(const Evidence& evidence, Faults& faults)
{
  for (const auto& [directory, real_directory, libraries] : evidence.shadows) {
    if (contains(evidence.profile.library_path, directory)) {
      continue;
    }
    faults.push_back(
        {.code = Code::shadowed_library,
         .severity = Severity::warning,
         .message = sformat(
             "{} on LD_LIBRARY_PATH hides the system's {} from programs such as ssh and git",
             directory, summarize(libraries, 4)),
         .detail = WrongLibrary{WrongLibrary::hides_systems, directory},
         .cause = {Cause::Kind::files, real_directory},
         .is_symptom = true,
         .is_tolerable = true});
  }
}

} // namespace cuenv
