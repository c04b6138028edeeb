#include "catalog/releases.hpp"

#include "catalog/files.hpp"
#include "util/error.hpp"
#include "util/format.hpp"

namespace cuenv {
namespace {

struct ReleaseTable {
  std::vector<Release> releases;
  std::map<int, Version> least_drivers; // by CUDA's major
  Version first_on_conda_forge;
};

ReleaseTable read_release_table()
{
  const Value root = catalog_file("releases");
  ReleaseTable table{.first_on_conda_forge = Version::parse(root["first_on_conda_forge"].text)};
  for (const Value& major : root["least_driver"].items) {
    table.least_drivers[Version::parse(major.key)[0]] = Version::parse(major.text);
  }
  for (const Value& row : root["release"].items) {
    Release release{.cuda = Version::parse(row["cuda"].text),
                    .own_driver = Version::parse(row["driver"].text),
                    .ptx = undotted(row["ptx"].text),
                    .update = Version::parse(row["update"].text)};
    for (const Value& wheel : row["wheels"].items) {
      release.wheels[wheel.key] = wheel.text;
    }
    table.releases.push_back(std::move(release));
  }
  return table;
}

// Read at its first use, which a warm launch never gets to.
const ReleaseTable& release_table()
{
  static const ReleaseTable instance = read_release_table();
  return instance;
}

} // namespace

const std::vector<Release>& releases()
{
  return release_table().releases;
}

Version first_on_pypi()
{
  return find_where(releases(), [](const Release& each) { return !each.wheels.empty(); })->cuda;
}

Version first_on_conda_forge()
{
  return release_table().first_on_conda_forge;
}

Version driver_floor(const Version& cuda)
{
  if (const Release* release = release_of(cuda); release && cuda < Version{11, 1}) {
    return release->own_driver;
  }
  const auto found = release_table().least_drivers.find(cuda[0]);
  return found == release_table().least_drivers.end() ? Version() : found->second;
}

const Release* release_of(const Version& cuda)
{
  return find_where(releases(), [&](const Release& each) { return cuda.starts_with(each.cuda); });
}

Version series_of(const Version& cuda)
{
  return cuda.first(cuda[0] >= 11 ? 1 : 2);
}

bool is_driver_at_least(const Version& driver, const Version& least)
{
  return driver >= least.first(driver.size());
}

Version parse_driver_version(std::string_view text)
{
  constexpr int k_least_branch = 100;
  constexpr int k_greatest_branch = 1999;
  const Version version = Version::parse(trim(text, " \tRr"));
  if (version[0] < k_least_branch || version[0] > k_greatest_branch) {
    const Release* release = release_of(version);
    throw bad_input(
        sformat("\"{}\" is not the version of a driver", text),
        release
            ? sformat("CUDA {} came with driver {}; give the \"Driver Version\" that nvidia-smi "
                      "shows, and not its \"CUDA Version\"",
                      release->cuda.text(), release->own_driver[0])
            : "give the \"Driver Version\" that nvidia-smi shows, such as 535 or 550.54.15");
  }
  return version;
}

Version cuda_of_driver(const Version& driver)
{
  Version newest;
  for (const Release& release : releases()) {
    if (driver[0] >= release.own_driver[0]) {
      newest = release.cuda;
    }
  }
  return newest;
}

bool runs_on_ceiling(const Version& cuda, const Version& ceiling)
{
  return cuda[0] >= 11 ? ceiling[0] >= cuda[0] : ceiling >= cuda.first(2);
}

int ptx_of_ceiling(const Version& ceiling)
{
  const Release* release = release_of(ceiling);
  return release ? release->ptx : 0;
}

} // namespace cuenv
