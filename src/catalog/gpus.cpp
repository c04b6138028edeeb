#include "catalog/gpus.hpp"

#include "catalog/files.hpp"

#include <algorithm>
#include <set>

namespace cuenv {
namespace {

std::vector<GpuFamily> read_gpu_families()
{
  const Value root = catalog_file("gpus");
  std::vector<GpuFamily> families;
  for (const Value& row : root["gpus"].items) {
    GpuFamily family{.first_cuda = Version::parse(row["first_cuda"].text),
                     .last_cuda = Version::parse(row["last_cuda"].text),
                     .last_cudnn = Version::parse(row["last_cudnn"].text)};
    std::ranges::transform(row["capabilities"].texts(), std::back_inserter(family.capabilities),
                           undotted);
    families.push_back(std::move(family));
  }
  return families;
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
  static const std::vector<GpuFamily> families = read_gpu_families();
  return families;
}

const GpuFamily* family_of(int capability)
{
  for (const GpuFamily& family : gpu_families()) {
    if (std::ranges::count(family.capabilities, capability) > 0) {
      return &family;
    }
  }
  return nullptr;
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
