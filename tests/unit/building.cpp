// The rules about compilers, and the readers of what a build is made of.

#include "evidence.hpp"
#include "job/build_files.hpp"
#include "toolchain/driver_stub.hpp"

using namespace cuenv;
using namespace cuenv::test;

namespace {

Evidence building_on(const char* pin, std::optional<Build::Tool> tool)
{
  Evidence evidence;
  pin_cuda(evidence, pin);
  add_toolchain(evidence);
  if (tool) {
    evidence.build = {.tool = *tool};
  }
  return evidence;
}

} // namespace

TEST_CASE("check_nvcc_in_use")
{
  struct Row {
    const char* pin;
    std::optional<Build::Tool> tool;
    Version nvcc;
    bool has_key;
    std::string verdict;
  };
  using enum Build::Tool;
  const Row rows[] = {
      {"12.4", nvcc, {12, 4, 131}, false, ""},
      {"12.4", nvcc, {13, 0, 88}, false, "error compiler-mismatch"},
      {"12.4", nvcc, {12, 8, 93}, false, "warning compiler-mismatch"},
      {"12", nvcc, {12, 8, 93}, false, ""},
      {"12", nvcc, {12, 8, 93}, true, "error compiler-mismatch"},
      {"12.4.127", nvcc, {12, 4, 131}, false, ""},
      {"12.4", make, {13, 0, 88}, false, "warning compiler-mismatch"},
      {"12.4", make, {}, false, ""},
      {"12.4", std::nullopt, {13, 0, 88}, false, ""},
  };
  for (const Row& row : rows) {
    Evidence evidence = building_on(row.pin, row.tool);
    evidence.profile.compiler = row.has_key;
    evidence.compiler.in_use = {"/usr/bin/nvcc", row.nvcc};
    CHECK(verdict_of(check_nvcc_in_use, evidence) == row.verdict);
  }
}

TEST_CASE("check_compiler")
{
  Evidence evidence = building_on("12.4", std::nullopt);
  evidence.selection.toolchain->lacks_for_building = {"cublas_v2.h"};
  CHECK(verdict_of(check_compiler, evidence) == "");
  evidence.profile.compiler = true;
  CHECK(verdict_of(check_compiler, evidence) == "error missing-compiler");
}

TEST_CASE("check_host_compiler")
{
  Evidence evidence = building_on("12.4", Build::Tool::nvcc);
  HostCompilers& compilers =
      evidence.selection.host_compilers.emplace(HostCompilers{.limits = {.gcc = 13}});
  CHECK(verdict_of(check_host_compiler, evidence) == "warning missing-compiler");
  compilers.usual = {.major = 13};
  CHECK(verdict_of(check_host_compiler, evidence) == "");
  compilers.usual = {.major = 14};
  CHECK(verdict_of(check_host_compiler, evidence) == "warning compiler-mismatch");
  compilers.substitute = {.major = 12};
  CHECK(verdict_of(check_host_compiler, evidence) == "");
}

TEST_CASE("a makefile compiles CUDA code where no condition stands in the way")
{
  CHECK(makefile_compiles_cuda("%.o: %.cu\r\n\t$(NVCC) -c $<\r\n"));
  CHECK(makefile_compiles_cuda("ifdef X\nA = 1\nendif\nall:\n\tnvcc $(wildcard *.cu)\n"));
  CHECK_FALSE(makefile_compiles_cuda("ifeq ($(GPU), 1)\n%.o: %.cu\n\tnvcc $<\nendif\n"));
  CHECK_FALSE(makefile_compiles_cuda("info:\n\tnvcc -V; python -c 'print(torch.cuda)'\n"));
}

TEST_CASE("a script compiles CUDA code where it gives nvcc a source")
{
  CHECK(script_compiles_cuda("nvcc -O2 \\\n  main.cu\n"));
  CHECK_FALSE(script_compiles_cuda("nvcc -V && python -c 'import torch.cuda'\n# nvcc a.cu\n"));
}

TEST_CASE("the driver's functions come under each name that a program may link to")
{
  const Strings names = driver_functions("#define cuCopy __CUDA_API_PTDS(cuCopy_v2)\n"
                                         "CUresult CUDAAPI cuInit(cuuint64_t flags);\n"
                                         " * see cuOther()\n");
  CHECK(names == Strings{"cuCopy", "cuCopy_ptds", "cuCopy_v2", "cuCopy_v2_ptds", "cuInit"});
}
