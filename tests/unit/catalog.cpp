// The files in catalog/ are read by cuenv without complaint, so their faults have to show here.

#include "catalog/driver_errors.hpp"
#include "catalog/gpus.hpp"
#include "catalog/libraries.hpp"
#include "catalog/releases.hpp"

#include <doctest/doctest.h>

using namespace cuenv;

TEST_CASE("each release is whole, and newer than the one before")
{
  Release previous;
  for (const Release& release : releases()) {
    CAPTURE(release.cuda.text());
    CHECK(release.cuda.size() == 2);
    CHECK(previous.cuda < release.cuda);
    CHECK(previous.own_driver < release.own_driver);
    CHECK(previous.ptx <= release.ptx);
    CHECK(driver_floor(release.cuda));
    CHECK(release.own_driver >= driver_floor(release.cuda));
    CHECK(cuda_of_driver(release.own_driver) == release.cuda);
    CHECK(oldest_capability(release.cuda) < newest_capability(release.cuda));
    previous = release;
  }
  CHECK(previous.cuda >= Version{13, 5});
}

TEST_CASE("each release on PyPI has a wheel for each core component")
{
  for (const Release& release : releases()) {
    if (release.cuda < first_on_pypi()) {
      continue;
    }
    CAPTURE(release.cuda.text());
    CHECK(release.update.starts_with(release.cuda));
    CHECK(Version::parse(release.wheels.at("cuda-nvcc")).starts_with(release.cuda));
    for (const Component& component : components()) {
      const bool is_in_release = !soname_in(component.prefix, release.cuda).empty();
      CHECK(release.wheels.contains(component.wheel) == (component.is_core && is_in_release));
    }
  }
}

TEST_CASE("a release supports a range of GPUs")
{
  struct Row {
    Version cuda;
    int oldest;
    int newest;
  };
  const Row rows[] = {{{9, 0}, 30, 70},   {{10, 2, 89}, 30, 75},  {{11, 0}, 35, 80},
                      {{11, 7}, 35, 87},  {{11, 8}, 35, 90},      {{12, 6}, 50, 90},
                      {{12, 8}, 50, 120}, {{12, 9, 79}, 50, 121}, {{13, 5}, 75, 121},
                      {{8, 0}, 0, 0}};
  for (const Row& row : rows) {
    CAPTURE(row.cuda.text());
    CHECK(oldest_capability(row.cuda) == row.oldest);
    CHECK(newest_capability(row.cuda) == row.newest);
  }
  for (const GpuFamily& family : gpu_families()) {
    CHECK(release_of(family.first_cuda));
    CHECK((!family.last_cuda || release_of(family.last_cuda)));
  }
}

TEST_CASE("a library is known by its name")
{
  CHECK(kind_of("/lib/libcudnn_ops.so.9") == LibraryKind::pinned);
  CHECK(kind_of("libnccl.so.2") == LibraryKind::companion);
  CHECK(kind_of("libnvidia-ml.so.1") == LibraryKind::driver);
  CHECK(kind_of("libOpenCL.so.1") == LibraryKind::incidental);
  CHECK(kind_of("libcurl.so.4") == LibraryKind::other);
  for (const Component& component : components()) {
    const std::string stem = component.prefix == "libnpp" ? "libnppc" : component.prefix;
    CHECK(component_of(stem + ".so") == &component);
  }
  CHECK(required_sub_libraries(9).size() == 7);
  CHECK(contains(tool_names(), "nvcc"));
  CHECK(driver_error(34)->code == Code::wrong_driver);
}

TEST_CASE("a private copy has a hash in its name")
{
  for (const char* name : {"libcudart.3eda8113.so.13", "libcudart-d0da41ae.so.11.0",
                           "libcudart-d0da41ae-12345678.so.12.3.101"}) {
    CHECK(is_private_copy(name));
    CHECK(library_stem(name) == "libcudart");
  }
  for (const char* name : {"libcudart.so.13", "libnvrtc.alt.so.12", "libnvrtc-builtins.so.12.4"}) {
    CHECK_FALSE(is_private_copy(name));
  }
}

TEST_CASE("sonames and releases imply each other where they can")
{
  CHECK(soname_in("libcusolver", {11, 0}) == "libcusolver.so.10");
  CHECK(soname_in("libcusolver", {11, 1}) == "libcusolver.so.11");
  CHECK(soname_in("libcudart", {11, 8}) == "libcudart.so.11.0");
  CHECK(cuda_of_soname("libcublas.so.9.0").text() == "9.0");
  CHECK(cuda_of_soname("libcublas.so.10").text() == "10");
  CHECK(cuda_of_soname("libcudart-d0da41ae.so.11.0").text() == "11");
  CHECK(cuda_of_soname("libcudart.so.15").text() == "15");
  CHECK_FALSE(cuda_of_soname("libcusparse.so.12"));
}
