// soname-mismatch

#include "toolchain/libraries.hpp"
#include "util/format.hpp"
#include "verify/blame.hpp"
#include "verify/rules.hpp"

namespace cuenv {

// Distributions link other libraries across names on purpose, so only CUDA's are judged.
void check_sonames(const Facts& facts, Findings& findings)
{
  Host& host = *facts.host;
  for (const Simulation& simulation : facts.simulations) {
    for (const Request* request : simulation.requests()) {
      if (request->object == k_no_index || !is_cuda_library(request->name)) {
        continue;
      }
      const Object& object = simulation.process.objects()[request->object];
      const std::string& soname = object.file->soname;
      const bool is_other_library = library_stem(soname) != library_stem(request->name);
      const Version asked = version_suffix(request->name);
      const Version actual = version_suffix(soname);
      // A name with three numbers is a file's own, and need not resemble its soname.
      const bool is_other_version = asked && actual && asked.size() <= 2
                                    && !asked.starts_with(actual) && !actual.starts_with(asked);
      if (soname.empty() || (!is_other_library && !is_other_version)) {
        continue;
      }
      const std::string link =
          request->attempts.empty() ? object.path : request->attempts.back().place;
      const std::string own =
          facts.toolchain() ? facts.toolchain()->library(host, base_name(request->name)) : "";
      const Role& role = simulation.role_of(*request);
      findings.push_back(
          in_package(facts, role,
                     {Code::soname_mismatch,
                      is_other_library ? severity_of(role) : Severity::warning,
                      sformat("{} leads to {}, which is really {}", base_name(request->name),
                              object.real_path, soname),
                      Fix::by_hand(sformat("remove the link {} and install the real library",
                                           host.is_same_file(own, link) ? own : link))
                          .noting("to keep it, "
                                  "add ignore = [\"soname-mismatch\"]"),
                      {Cause::Kind::files, object.real_path}}));
    }
  }
}

} // namespace cuenv
