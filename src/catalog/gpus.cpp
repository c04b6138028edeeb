#include "catalog/gpus.hpp"

#include "catalog/files.hpp"

#include <set>

namespace cuenv {
namespace {

GpuFamily read_gpu_family(const Value& row)
{
  return {.capabilities = mapped(row["capabilities"].texts(), undotted),
          .first_cuda = Version::parse(row["first_cuda"].text),
          .last_cuda = Version::parse(row["last_cuda"].text),
          .last_cudnn = Version::parse(row["last_cudnn"].text)};
}

std::set<int> capabilities_of(const Version& cuda)
{
  const Version release = cuda.first(2);
  std::set<int> capabilities;
  for (const GpuFamily& family : gpu_families()) {
    if (release >= family.first_cuda && (!family.last_cuda || family.last_cuda >= release)) {
      capabilities.insert(family.capabilities.begin(), family.capabilities.end());
    }
  }
  return capabilities;
}

} // namespace

const std::vector<GpuFamily>& gpu_families()
{
  static const std::vector<GpuFamily> families =
      mapped(catalog_file("gpus")["gpus"].items, read_gpu_family);
  return families;
}

const GpuFamily* family_of(int capability)
{
  return find_where(gpu_families(), [&](const GpuFamily& family) {
    return std::ranges::count(family.capabilities, capability) > 0;
  });
}

int oldest_capability(const Version& cuda)
{
  const std::set<int> capabilities = capabilities_of(cuda);
  return capabilities.empty() ? 0 : *capabilities.begin();
}

int newest_capability(const Version& cuda)
{
  const std::set<int> capabilities = capabilities_of(cuda);
  return capabilities.empty() ? 0 : *capabilities.rbegin();
}

bool builds_for(const Version& cuda, int capability)
{
  return capability >= oldest_capability(cuda) && capability <= newest_capability(cuda);
}

} // namespace cuenv
