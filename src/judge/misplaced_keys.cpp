// misplaced-key

#include "judge/rules.hpp"
#include "util/format.hpp"

namespace cuenv {

void check_misplaced_keys(const Evidence& evidence, Faults& faults)
{
  for (const auto& [file, line, key] : evidence.profile.keys_among_variables) {
    faults.push_back(
        {Code::misplaced_key, Severity::warning,
         sformat("{}:{}: {} stands in the profile's env table, so it only sets a variable of that "
                 "name, and the profile's own {} is not affected",
                 file, line, key, key),
         LaunchFault{LaunchFault::misplaced_key}});
  }
}

} // namespace cuenv
