// shadowed-library

#include "judge/rules.hpp"
#include "util/format.hpp"

namespace cuenv {

namespace {

// Whether the libstdc++ of the job's own conda environment loads only because of this entry, while
// the job imports compiled modules that may have been built against it.
bool supplies_libstdcxx(const Evidence& evidence, const std::string& directory)
{
  bool is_supplied = false;
  bool may_be_needed = false;
  for (const auto& [simulation, object, role] : all_objects(evidence)) {
    is_supplied =
        is_supplied
        || (object.soname == "libstdc++.so.6" && dir_name(object.path) == tidy_path(directory)
            && simulation.request_for(object).via == Via::library_path);
    may_be_needed = may_be_needed || role.is_extension;
  }
  return is_supplied && may_be_needed && evidence.python
         && tidy_path(directory) == evidence.python->base_prefix + "/lib";
}

} // namespace

void check_shadowed_libraries(const Evidence& evidence, Faults& faults)
{
  for (const auto& [directory, real_directory, libraries] : evidence.shadows) {
    if (contains(evidence.profile.library_path, directory)) {
      continue;
    }
    if (supplies_libstdcxx(evidence, directory)) {
      faults.push_back(
          {Code::shadowed_library, Severity::note,
           sformat("{} on LD_LIBRARY_PATH hides the system's {} from programs such as ssh and git\n"
                   "it also gives the job its environment's libstdc++, so name it in the profile's "
                   "library_path before you take it off",
                   directory, summarize(libraries, 4))});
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
