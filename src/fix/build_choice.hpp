#pragma once

#include "catalog/builds.hpp"
#include "fix/context.hpp"

// Which of a package's builds suits this machine, this Python and the packages beside it.

namespace cuenv {

// Whether a framework's build computes on the machine's first GPU, with its driver, and on each
// of its peers. What is not known of the machine does not count against a build.
bool runs_on(const PackageBuild& build, const Machine& machine);

// An installed framework, with what the catalog knows of that build.
PackageBuild build_as_installed(const FixContext& context, const Framework& framework);

struct BuildQuery {
  std::string framework;            // as it is imported
  std::optional<Requirement> limit; // on its version
  std::optional<VersionSpec> cuda;
  Version preferred_cuda;     // a major
  bool keeps_version = false; // no other than the installed one will do
  bool wants_another = false; // the installed build itself will not do
};

// The CUDAs that the profile or the lock allows; nothing if they leave that open.
std::optional<VersionSpec> cuda_pinned(const Evidence& evidence);

// The installed version if it has such a build. Otherwise one that the other packages can live
// with, and of those the nearest older one, else the nearest newer one.
std::optional<PackageBuild> choose_build(const FixContext& context, const BuildQuery& query);

// The release of an extension, by the name that it is imported by, that goes with a build of
// PyTorch: the installed one if that does and `is_faulty` does not say otherwise.
std::optional<PackageBuild> choose_companion(const FixContext& context, const std::string& name,
                                             const PackageBuild& torch, bool is_faulty);

// The installed extensions of PyTorch whose releases the catalog lists.
std::vector<const GpuPackage*> listed_companions(const FixContext& context);
// The catalog's rows for one release of a package; blank if it has none.
CatalogEntry entry_for(const FixContext& context, const std::string& name, const Version& release);

} // namespace cuenv
