// The rules about what the loader would do.

#include "evidence.hpp"

using namespace cuenv;
using namespace cuenv::test;

TEST_CASE("check_missing_libraries")
{
  Evidence evidence;
  Role role = Role::of(add_framework(evidence));
  Simulation& process = start_process(evidence);
  load(process, "/lib/libm.so.6");
  CHECK(verdict_of(check_missing_libraries, evidence) == "");

  SUBCASE("a library that only some operations need is a warning")
  {
    role.need = Need::wanted;
    ask(process, "libcufft.so.11", role);
    CHECK(verdict_of(check_missing_libraries, evidence) == "warning missing-library");
  }
  SUBCASE("a package that is not reached gives a warning")
  {
    ask(process, "libcufft.so.11", role);
    CHECK(verdict_of(check_missing_libraries, evidence) == "error missing-library");
    evidence.reached.clear();
    CHECK(verdict_of(check_missing_libraries, evidence) == "warning missing-library");
  }
  SUBCASE("a framework's lack of a driver is left to the probe, but a program's is not")
  {
    ask(process, "libcuda.so.1", role);
    CHECK(verdict_of(check_missing_libraries, evidence) == "");
    ask(process, "libcuda.so.1");
    CHECK(verdict_of(check_missing_libraries, evidence) == "error missing-library");
  }
  SUBCASE("the fix is the wheel that the package requires")
  {
    ask(process, "libnccl.so.2", role);
    evidence.absences[{"torch", "libnccl.so.2"}].wheel_lacked_by = "torch";
    evidence.absent_wheels["torch"] = {"nvidia-nccl-cu13==2.30.7"};
    FixContext context{evidence};
    context.wheel_tools[PackageTool::Kind::pip] = {
        .kind = PackageTool::Kind::uv, .program = {"uv"}, .python = "/venv/bin/python"};
    CHECK(shown(context).at(0).fix.text()
          == "run `uv pip install --python /venv/bin/python nvidia-nccl-cu13==2.30.7`");
  }
  SUBCASE("a copy off the path is added to the entries that the profile has")
  {
    ask(process, "libmpi.so.40");
    evidence.absences[{"", "libmpi.so.40"}].copies = {"/mpi/libmpi.so.40"};
    evidence.profile.library_path = {"/first"};
    CHECK(found_by(check_missing_libraries, evidence).at(0).fix.text()
          == R"(set library_path = ["/first", "/mpi"] in the profile)");
  }
}

TEST_CASE("check_damaged_libraries")
{
  Evidence evidence;
  Request& request = ask(start_process(evidence), "libx.so", {.need = Need::optional});
  CHECK(verdict_of(check_damaged_libraries, evidence) == "");
  request.bad_file = request.real_bad_file = "/lib/libx.so";
  CHECK(verdict_of(check_damaged_libraries, evidence) == "warning damaged-library");
  request.is_cut_off = true; // which kills even a process that could have done without it
  CHECK(verdict_of(check_damaged_libraries, evidence) == "error damaged-library");
  CHECK(verdict_of(check_damaged_libraries,
                   {.toolchain_files = {.lost_files = {{"/kit/libcublas.so.12", "it is gone"}}}})
        == "error damaged-library");
}

TEST_CASE("check_symbols")
{
  struct Row {
    Unresolved gap;
    Role role;
    std::string verdict;
  };
  const Role extension = extension_of_torch("torch");
  const Row rows[] = {
      {{1, k_no_index, "f", "", true}, {}, "error missing-symbol"},
      {{1, k_no_index, "f", "", false}, {}, "warning missing-symbol"},
      {{1, k_no_index, "cublasSgemm", "", false}, {}, "error missing-symbol"},
      {{1, k_no_index, "f", "", false, true}, {}, ""},
      {{1, 0, "", "GLIBCXX_3.4.30", true}, {}, "error missing-version"},
      {{1, k_no_index, "from_a_sibling", "", true}, extension, ""},
      {{1, k_no_index, "_ZN3c105ErrorC2ESs", "", true}, extension, "error missing-symbol"},
  };
  for (const Row& row : rows) {
    Evidence evidence;
    add_framework(evidence).abi_namespaces = {"c10"};
    Simulation& process = start_process(evidence);
    load(process, "/lib/libplugin.so", row.role);
    process.closure.loads.back().unresolved = {row.gap};
    CAPTURE(row.gap.symbol);
    CHECK(verdict_of(check_symbols, evidence) == row.verdict);
  }
}

TEST_CASE("check_sonames")
{
  const auto verdict_for = [](const char* asked, const char* soname) {
    Evidence evidence;
    load(start_process(evidence), path_join("/kit", asked)).soname = soname;
    return verdict_of(check_sonames, evidence);
  };
  CHECK(verdict_for("libcusolver.so.10", "libcusolver.so.10") == "");
  CHECK(verdict_for("libcusolver.so.10", "libcusolver.so.11") == "warning soname-mismatch");
  CHECK(verdict_for("libcusolver.so.10", "libcufft.so.10") == "error soname-mismatch");
  CHECK(verdict_for("libcudart.3eda8113.so.13", "libcudart.so.13") == "");
  CHECK(verdict_for("libblas.so.3", "libopenblas.so.0") == "");
}

TEST_CASE("check_foreign_libraries")
{
  Evidence evidence;
  add_toolchain(evidence);
  evidence.toolchain_files.files["libcudart.so.12"] = {"/kit/libcudart.so.12",
                                                       "/kit/libcudart.so.12"};
  Object& runtime = load(start_process(evidence), "/other/libcudart.so.12", {}, Via::rpath);
  CHECK(verdict_of(check_foreign_libraries, evidence) == "warning foreign-library");
  pin_cuda(evidence, "12");
  CHECK(verdict_of(check_foreign_libraries, evidence) == "error foreign-library");
  CHECK(found_by(check_foreign_libraries, evidence)
            .at(0)
            .fix.text()
            .starts_with("set isolation = \"strict\""));

  SUBCASE("the pinned build may lie anywhere")
  {
    evidence.libraries[runtime.real_path].is_pinned_build = true;
  }
  SUBCASE("a private copy belongs to its wheel, whatever its soname")
  {
    runtime.path = runtime.real_path = "/venv/vision.libs/libcudart.3eda8113.so.12";
  }
  CHECK(verdict_of(check_foreign_libraries, evidence) == "");
}

TEST_CASE("check_mixed_libraries")
{
  Evidence evidence;
  const Role role = Role::of(add_framework(evidence));
  Simulation& process = start_process(evidence);
  load(process, "/a/libcublas.so.12", role, Via::rpath);
  load(process, "/b/libcublasLt.so.12", role);
  evidence.libraries["/a/libcublas.so.12"].release = {12, 4, 5};
  CHECK(verdict_of(check_mixed_libraries, evidence) == "");

  SUBCASE("two versions")
  {
    evidence.libraries["/b/libcublasLt.so.12"].release = {12, 1, 3};
    CHECK(found_by(check_mixed_libraries, evidence).at(0).fix.text()
          == "take /b off LD_LIBRARY_PATH");
  }
  SUBCASE("no version, but another build beside the first")
  {
    evidence.libraries["/b/libcublasLt.so.12"].displaces_beside = {"/a/libcublas.so.12"};
  }
  SUBCASE("a cuDNN for another CUDA")
  {
    load(process, "/b/libcudnn_adv.so.9", role);
    evidence.libraries["/b/libcudnn_adv.so.9"].built_for_cuda = {13};
  }
  CHECK(verdict_of(check_mixed_libraries, evidence) == "error mixed-libraries");
}

TEST_CASE("check_executable_stacks")
{
  Evidence evidence;
  Simulation& process = start_process(evidence);
  Object& plugin = load(process, "/lib/libplugin.so");
  CHECK(verdict_of(check_executable_stacks, evidence) == "");
  plugin.has_refused_stack = true;
  CHECK(verdict_of(check_executable_stacks, evidence) == "error executable-stack");
  process.closure.loads.back().is_undone = true;
  CHECK(verdict_of(check_executable_stacks, evidence) == "");
}

TEST_CASE("check_shadowed_libraries")
{
  Evidence evidence{.shadows = {{"/conda/lib", "/conda/lib", {"libssl.so.3"}}}};
  CHECK(verdict_of(check_shadowed_libraries, evidence) == "warning shadowed-library");
  evidence.profile.library_path = {"/conda/lib"}; // then it was asked for
  CHECK(verdict_of(check_shadowed_libraries, evidence) == "");
}

TEST_CASE("check_static_tls")
{
  Evidence evidence{.static_tls = 25000};
  Simulation& process = start_process(evidence);
  load(process, "/lib/libsmall.so").tls_size = 10;
  load(process, "/lib/liblarge.so").tls_size = 90000;
  for (Request& request : process.closure.requests) {
    request.load = 0; // they are loaded at the start
  }
  CHECK(verdict_of(check_static_tls, evidence) == "");
  evidence.static_tls = 95000;
  CHECK(has(found_by(check_static_tls, evidence).at(0).message, "liblarge.so"));
}

TEST_CASE("check_blind_spots")
{
  Evidence evidence{.command = CommandEvidence{.executable = "/app/program"}};
  CHECK(verdict_of(check_blind_spots, evidence) == "");
  evidence.command->limit = CommandEvidence::Limit::setuid;
  CHECK(has(found_by(check_blind_spots, evidence).at(0).message, "/app/program is setuid"));
  evidence.imported = {"os", "jax"};
  evidence.absent_packages = {{.name = "jax", .is_framework = true}};
  add_framework(evidence).unverified = {"its version.py is empty"};
  CHECK(verdict_of(check_blind_spots, evidence)
        == "note unverified, note unverified, warning unverified");
}
