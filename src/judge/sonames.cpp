// soname-mismatch

#include "catalog/libraries.hpp"
#include "judge/blame.hpp"
#include "judge/rules.hpp"
#include "util/format.hpp"

namespace cuenv {

// Distributions link other libraries across names on purpose, so only CUDA's are judged.
void check_sonames(const Evidence& evidence, Faults& faults)
{
  for (const auto& [simulation, request, object, role] : all_requests(evidence)) {
    if (!object || !is_cuda_library(request.name)) {
      continue;
    }
    const std::string& soname = object->soname;
    const bool is_other_library = library_stem(soname) != library_stem(request.name);
    const Version asked = version_suffix(request.name);
    const Version actual = version_suffix(soname);
    // A name with three numbers is a file's own, and need not resemble its soname.
    const bool is_other_version = asked && actual && asked.size() <= 2 && !asked.starts_with(actual)
                                  && !actual.starts_with(asked);
    if (soname.empty() || (!is_other_library && !is_other_version)) {
      continue;
    }
    // The view's link is cuenv's own, so the one to remove is the toolchain's.
    const PinnedFile* pinned = evidence.pinned_file(base_name(request.name));
    std::string link = request.attempts.empty() ? object->path : request.attempts.back().place;
    if (pinned && pinned->real_path == object->real_path) {
      link = pinned->path;
    }
    faults.push_back(in_package(evidence, role,
                                {Code::soname_mismatch,
                                 is_other_library ? severity_of(role) : Severity::warning,
                                 sformat("{} leads to {}, which is really {}",
                                         base_name(request.name), object->real_path, soname),
                                 WrongLibrary{WrongLibrary::misleading_link, link},
                                 {Cause::Kind::files, object->real_path}}));
  }
}

} // namespace cuenv
