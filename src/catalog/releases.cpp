#include "catalog/releases.hpp"

#include "catalog/libraries.hpp"
#include "util/format.hpp"

namespace cuenv {
namespace {

// From CUDA 11.1 on, a driver of the same major runs any minor release.
struct Floor {
  int major;
  const char* driver;
};

constexpr Floor k_floors[] = {{11, "450.80.02"}, {12, "525.60.13"}, {13, "580"}};

// A row holds from its release until the stem's next row. X and Y are CUDA's major and minor.
struct SonameRow {
  std::string_view stem;
  int since; // 101 for CUDA 10.1
  std::string_view suffix;
};

constexpr SonameRow k_sonames[] = {
    {"libcudart", 90, "X.Y"},   {"libcudart", 110, "11.0"}, {"libcudart", 120, "X"},
    {"libcublas", 90, "X.Y"},   {"libcublas", 101, "X"},    {"libcublasLt", 101, "X"},
    {"libcufft", 90, "X.Y"},    {"libcufft", 101, "10"},    {"libcufft", 120, "11"},
    {"libcufft", 130, "12"},    {"libcufft", 140, ""},      {"libcurand", 90, "X.Y"},
    {"libcurand", 101, "10"},   {"libcurand", 140, ""},     {"libcusolver", 90, "X.Y"},
    {"libcusolver", 101, "10"}, {"libcusolver", 111, "11"}, {"libcusolver", 130, "12"},
    {"libcusolver", 140, ""},   {"libcusparse", 90, "X.Y"}, {"libcusparse", 101, "X"},
    {"libcusparse", 130, "12"}, {"libcusparse", 140, ""},   {"libnvrtc", 90, "X.Y"},
    {"libnvrtc", 112, "11.2"},  {"libnvrtc", 120, "X"},     {"libnvrtc-builtins", 90, "X.Y"},
    {"libnvJitLink", 120, "X"}, {"libcupti", 90, "X.Y"},    {"libcupti", 120, "X"},
};

} // namespace

const std::vector<Release>& releases()
{
  static const std::vector<Release> table{
      {9, 0, "384.81", 60, 30, 70},      {9, 1, "390.46", 61, 30, 72},
      {9, 2, "396.26", 62, 30, 72},      {10, 0, "410.48", 63, 30, 75},
      {10, 1, "418.39", 64, 30, 75},     {10, 2, "440.33", 65, 30, 75},
      {11, 0, "450.36.06", 70, 35, 80},  {11, 1, "455.23", 71, 35, 86},
      {11, 2, "460.27.03", 72, 35, 86},  {11, 3, "465.19.01", 73, 35, 86},
      {11, 4, "470.42.01", 74, 35, 87},  {11, 5, "495.29.05", 75, 35, 87},
      {11, 6, "510.39.01", 76, 35, 87},  {11, 7, "515.43.04", 77, 35, 87},
      {11, 8, "520.61.05", 78, 35, 90},  {12, 0, "525.60.13", 80, 50, 90},
      {12, 1, "530.30.02", 81, 50, 90},  {12, 2, "535.54.03", 82, 50, 90},
      {12, 3, "545.23.06", 83, 50, 90},  {12, 4, "550.54.14", 84, 50, 90},
      {12, 5, "555.42.02", 85, 50, 90},  {12, 6, "560.28.03", 85, 50, 90},
      {12, 8, "570.26", 87, 50, 120},    {12, 9, "575.51.03", 88, 50, 121},
      {13, 0, "580.65.06", 90, 75, 121}, {13, 1, "590.44.01", 91, 75, 121},
      {13, 2, "595.45.04", 92, 75, 121}, {13, 3, "610.43.02", 93, 75, 121},
  };
  return table;
}

const Release* release_of(const Version& cuda)
{
  for (const Release& release : releases()) {
    if (cuda.starts_with(release.version())) {
      return &release;
    }
  }
  return nullptr;
}

Version series_of(const Version& cuda)
{
  return cuda.first(cuda[0] >= 11 ? 1 : 2);
}

Version driver_floor(const Version& cuda)
{
  if (const Release* release = release_of(cuda); release && cuda < Version{11, 1}) {
    return Version::parse(release->own_driver);
  }
  for (const Floor& floor : k_floors) {
    if (floor.major == cuda[0]) {
      return Version::parse(floor.driver);
    }
  }
  return {};
}

Version cuda_of_driver(const Version& driver)
{
  Version newest;
  for (const Release& release : releases()) {
    if (driver[0] >= Version::parse(release.own_driver)[0]) {
      newest = release.version();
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

std::string soname_in(std::string_view stem, const Version& cuda)
{
  std::string_view suffix;
  for (const SonameRow& row : k_sonames) {
    if (row.stem == stem && cuda >= Version{row.since / 10, row.since % 10}) {
      suffix = row.suffix;
    }
  }
  if (suffix.empty() || (has(suffix, "Y") && cuda.size() < 2)) {
    return {};
  }
  return sformat(
      "{}.so.{}", stem,
      replace_all(replace_all(suffix, "X", std::to_string(cuda[0])), "Y", std::to_string(cuda[1])));
}

Version cuda_of_soname(std::string_view soname)
{
  const std::string stem = library_stem(soname);
  const Version suffix = version_suffix(soname);
  Version implied;
  for (const Release& release : releases()) {
    if (!suffix || version_suffix(soname_in(stem, release.version())).text() != suffix.text()) {
      continue;
    }
    if (implied && implied[0] != release.major) {
      return {};
    }
    implied = implied || release.major >= 11 ? Version{release.major} : release.version();
  }
  const bool is_future = suffix[0] > releases().back().major && soname_in(stem, suffix) == soname;
  return is_future ? suffix.first(1) : implied;
}

} // namespace cuenv
