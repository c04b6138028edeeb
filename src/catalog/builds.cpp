#include "catalog/builds.hpp"

#include "catalog/files.hpp"
#include "catalog/gpus.hpp"
#include "util/format.hpp"

#include <map>

namespace cuenv {
namespace {

using Builds = std::vector<PackageBuild>;

const Value& torch_index()
{
  static const Value root = catalog_file("torch_index");
  return root;
}

void read_gpus(const Value& row, PackageBuild& build)
{
  build.gpus = mapped(row["gpus"].texts(), undotted);
  build.ptx = row["ptx"].is_null() ? 0 : undotted(row["ptx"].text);
}

PackageBuild read_build(const Value& row)
{
  const Strings pythons = row["python"].texts();
  PackageBuild build{.wheel = row["wheel"].text,
                     .bare_wheel = row["bare_wheel"].text,
                     .version = row["version"].text,
                     .release = PackageVersion::parse(row["version"].text).value(),
                     .oldest_python = Version::parse(pythons.at(0)),
                     .newest_python = pythons.size() > 1 ? Version::parse(pythons[1]) : Version(),
                     .glibc = Version::parse(row["glibc"].text),
                     .cudas = mapped(row["cuda"].texts(), Version::parse),
                     .cudnn = Version::parse(row["cudnn"].text),
                     .pins_cudnn = row["pins_cudnn"].text == "true"};
  if (build.bare_wheel.empty()) {
    build.bare_wheel = build.name();
  }
  if (!row["torch"].is_null()) {
    build.torch = Requirement::parse("torch" + row["torch"].text);
  }
  read_gpus(row, build);
  return build;
}

void add_variants(const PackageBuild& on_pypi, Builds& builds)
{
  for (const Value& row : torch_index()["variants"].items) {
    const Version cuda = Version::parse(row["cuda"].text);
    if (cuda == on_pypi.cudas[0]
        || !VersionSpec::parse(row["releases"].text).value().admits(on_pypi.release.release)) {
      continue;
    }
    PackageBuild& build = builds.emplace_back(on_pypi);
    build.cudas = {cuda};
    build.variant = sformat("cu{}{}", cuda[0], cuda[1]);
    read_gpus(row, build);
    // Which cuDNN it brings is not on record, but that runs on the GPUs that it is built for.
    if (const GpuFamily* oldest = family_of(build.gpus[0]); oldest && oldest->last_cudnn) {
      build.cudnn = std::min(build.cudnn, oldest->last_cudnn);
    }
  }
}

std::map<std::pair<std::string, std::string>, Builds> read_build_table()
{
  std::map<std::pair<std::string, std::string>, Builds> table;
  const Value root = catalog_file("builds");
  for (const Value& package : root.items) {
    for (const Value& machine : package.items) {
      Builds& builds = table[{package.key, machine.key}];
      for (const Value& row : machine.items) {
        const PackageBuild build = read_build(row);
        builds.push_back(build);
        if (package.key == "torch" && machine.key == "x86_64") {
          add_variants(build, builds);
        }
      }
    }
  }
  return table;
}

} // namespace

std::string PackageBuild::name() const
{
  return std::string(before(wheel, "["));
}

std::string PackageBuild::full_version() const
{
  return variant.empty() ? version : version + "+" + variant;
}

bool PackageBuild::runs_on_python(const Version& python) const
{
  return !python || (python >= oldest_python && (!newest_python || newest_python >= python));
}

bool PackageBuild::has_code_for(int capability) const
{
  return gpus.empty() || std::ranges::any_of(gpus, [capability](int built) {
           return built / 10 == capability / 10 && built <= capability;
         });
}

std::span<const PackageBuild> builds_of(const std::string& package, const std::string& machine)
{
  static const auto table = read_build_table();
  const auto found = table.find({package, machine});
  return found == table.end() ? std::span<const PackageBuild>() : found->second;
}

const std::string& torch_index_address()
{
  return torch_index()["address"].text;
}

bool is_on_torch_index(const std::string& package)
{
  return contains(torch_index()["packages"].texts(), package);
}

} // namespace cuenv
