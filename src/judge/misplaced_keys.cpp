// misplaced-key

#include "judge/rules.hpp"
#include "util/format.hpp"

namespace cuenv {

void check_misplaced_keys(const Evidence& evidence, Findings& findings)
{
  for (const auto& [file, line, key] : evidence.profile.keys_among_variables) {
    findings.push_back(
        {Code::misplaced_key, Severity::warning,
         sformat("{}:{}: {} stands in the profile's env table, so it only sets a variable of that "
                 "name, and the profile's own {} is not affected",
                 file, line, key, key),
         Fix::by_hand(Manual::project, "move the line above the heading that ends in `env]`")
             .noting("if a variable is meant, add ignore = [\"misplaced-key\"] to the profile")});
  }
}

} // namespace cuenv
