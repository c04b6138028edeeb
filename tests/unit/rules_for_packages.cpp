// The rules about the Python environment, the toolchain and the lock.

#include "evidence.hpp"

using namespace cuenv;
using namespace cuenv::test;

TEST_CASE("check_missing_frameworks")
{
  Evidence evidence;
  add_framework(evidence);
  evidence.profile.frameworks = {"torch"};
  CHECK(verdict_of(check_missing_frameworks, evidence) == "");
  evidence.absent_packages = {{.name = "jax"}};
  CHECK(verdict_of(check_missing_frameworks, evidence) == "");
  evidence.absent_packages[0].is_sure_to_be_imported = true;
  CHECK(verdict_of(check_missing_frameworks, evidence) == "error missing-framework");
  evidence.absent_packages[0].may_be_found = true;
  CHECK(verdict_of(check_missing_frameworks, evidence) == "warning missing-framework");
  evidence.profile.frameworks = {"jax"};
  CHECK(verdict_of(check_missing_frameworks, evidence) == "error missing-framework");
  evidence.command = {.kind = Command::Kind::opaque}; // which may activate another environment
  CHECK(verdict_of(check_missing_frameworks, evidence) == "warning missing-framework");
  CHECK(verdict_of(check_missing_frameworks, {.lacks_python = true}) == "error missing-framework");
}

TEST_CASE("check_cpu_builds")
{
  struct Row {
    Strings installed; // the first is the CPU build
    Strings reached;
    GpuMode gpu;
    std::string severity;
  };
  const Row rows[] = {
      {{"tensorflow"}, {"tensorflow"}, GpuMode::required, "error"},
      {{"tensorflow"}, {"tensorflow"}, GpuMode::optional, "warning"},
      {{"tensorflow"}, {"tensorflow"}, GpuMode::off, "note"},
      {{"tensorflow"}, {}, GpuMode::required, "warning"},
      {{"tensorflow", "torch"}, {"tensorflow"}, GpuMode::required, "error"},
      {{"tensorflow", "torch"}, {"tensorflow", "torch"}, GpuMode::required, "note"},
      {{"tensorflow", "torch"}, {}, GpuMode::required, "note"},
      {{"onnxruntime", "torch"}, {"onnxruntime"}, GpuMode::required, "warning"},
      {{"onnxruntime"}, {"onnxruntime"}, GpuMode::required, "error"},
  };
  for (const Row& row : rows) {
    Evidence evidence{.profile = {.gpu = row.gpu}};
    for (const std::string& name : row.installed) {
      add_framework(evidence, name).is_common_on_cpu = name == "onnxruntime";
    }
    evidence.frameworks[0].is_gpu_build = false;
    evidence.reached = row.reached;
    CAPTURE(&row - rows);
    CHECK(verdict_of(check_cpu_builds, evidence) == row.severity + " cpu-only-build");
  }
}

TEST_CASE("check_framework_builds")
{
  Evidence evidence;
  Framework& torch = add_framework(evidence);
  torch.cudnn = {9, 3};
  pin_cuda(evidence, "12.8");
  load(start_process(evidence), "/kit/libcudnn_graph.so.9", Role::of(torch));
  evidence.libraries["/kit/libcudnn_graph.so.9"].release = {9, 3, 0};
  CHECK(verdict_of(check_framework_builds, evidence) == "");

  SUBCASE("another CUDA")
  {
    pin_cuda(evidence, "13");
    CHECK(found_by(check_framework_builds, evidence)
              .at(0)
              .fix.text()
              .starts_with("set cuda = \"12\""));
  }
  SUBCASE("another major of cuDNN")
  {
    evidence.profile.cudnn = VersionSpec::parse("8");
  }
  SUBCASE("an older cuDNN")
  {
    evidence.libraries["/kit/libcudnn_graph.so.9"].release = {9, 1, 0};
  }
  SUBCASE("another Python")
  {
    torch.stale_module = "_C.cpython-27.so";
  }
  CHECK(verdict_of(check_framework_builds, evidence) == "error framework-mismatch");
}

TEST_CASE("check_requirements")
{
  Evidence evidence{.python = Python{.distributions = {{.name = "numpy", .version = "2.0"}}}};
  const auto verdict_for = [&](const char* stated) {
    evidence.stated_versions["numpy"] = stated;
    return verdict_of(check_requirements, evidence);
  };
  evidence.profile.requirements = {Requirement::parse("numpy<2").value(),
                                   Requirement::parse("absent<1").value()};
  evidence.profile.recommendations = {Requirement::parse("numpy<1.25").value()};
  CHECK(verdict_for("1.24.3") == "");
  CHECK(verdict_for("1.26.4") == "warning package-conflict");
  CHECK(verdict_for("2.0") == "error package-conflict");
  CHECK(verdict_for("") == "warning unverified, error package-conflict");
}

TEST_CASE("check_shared_files")
{
  const std::string path = "/venv/nvidia/libcudnn.so.9";
  const auto verdict_for = [&](int64_t size_for_13, int64_t on_disk) {
    Evidence evidence;
    const Role role = Role::of(add_framework(evidence));
    load(start_process(evidence), path, role);
    evidence.shared_files = {
        {path,
         path,
         on_disk,
         {{{.name = "nvidia-cudnn-cu12"}, 12}, {{.name = "nvidia-cudnn-cu13"}, size_for_13}}}};
    return verdict_of(check_shared_files, evidence);
  };
  CHECK(verdict_for(12, 12) == "");
  CHECK(verdict_for(13, 12) == "warning package-conflict");
  CHECK(verdict_for(13, 13) == "error package-conflict");
}

TEST_CASE("check_jit_tools")
{
  const auto verdict_for = [](const JitTools& tools) {
    Evidence evidence{.jit_tools = {{"jax", tools}}};
    Framework& jax = add_framework(evidence, "jax");
    jax.compiler = Framework::Compiler::essential;
    jax.least_ptxas = {11, 8};
    return verdict_of(check_jit_tools, evidence);
  };
  CHECK(verdict_for({.ptxas = "/ptxas", .ptxas_version = {12, 4}, .has_libdevice = true}) == "");
  CHECK(verdict_for({.ptxas = "/ptxas", .ptxas_version = {11, 0}, .has_libdevice = true})
        == "error missing-jit-tool");
  CHECK(verdict_for({.has_libdevice = true}) == "error missing-jit-tool");
  CHECK(verdict_for({.has_libdevice = true, .has_built_in_ptxas = true})
        == "warning missing-jit-tool");
  CHECK(verdict_for({.ptxas = "/ptxas", .has_built_in_ptxas = true}) == "error missing-jit-tool");
}

TEST_CASE("check_ptxas_on_device")
{
  const auto suits = [](const Version& ptxas, const Version& built_for, int capability) {
    Evidence evidence{.jit_tools = {{"tensorflow", {.ptxas = "/ptxas", .ptxas_version = ptxas}}},
                      .machine = {.devices = {{.capability = capability}}}};
    add_framework(evidence, "tensorflow").cuda = built_for;
    return found_by(check_ptxas_on_device, evidence).empty();
  };
  CHECK(suits({11, 7}, {11, 8}, 86));
  CHECK_FALSE(suits({11, 7}, {11, 8}, 90));
  CHECK(suits({11, 7}, {11, 2}, 90)); // this XLA compiles for 8.6 at most
  CHECK_FALSE(suits({13, 0}, {12}, 70));
}

TEST_CASE("check_toolchain")
{
  Evidence evidence;
  const Role role = Role::of(add_framework(evidence));
  Simulation& process = start_process(evidence);
  evidence.selection.shortfall = {
      .product = Installation::Product::cuda,
      .wanted = VersionSpec::parse("12"),
      .passed_over = {{PassedOver::Reason::other_version, {.root = "/old", .version = {11, 8}}}}};
  CHECK(verdict_of(check_toolchain, evidence) == ""); // a derived pin, and all resolves

  SUBCASE("a derived pin that leaves a library missing")
  {
    ask(process, "libcublas.so.12", role);
  }
  SUBCASE("the user's pin")
  {
    pin_cuda(evidence, "12");
  }
  CHECK(verdict_of(check_toolchain, evidence) == "error toolchain-not-found");
  CHECK(found_by(check_toolchain, evidence)
            .at(0)
            .message.ends_with("passed over CUDA 11.8 at /old: it is not 12"));
}

TEST_CASE("check_lock")
{
  Evidence evidence{.profile = {.name = "p"}};
  add_toolchain(evidence);
  CHECK(verdict_of(check_lock, evidence) == "");
  evidence.lock.is_expected = true;
  CHECK(verdict_of(check_lock, evidence) == "warning lock-drift");
  evidence.lock.entry = {.packages = {{.name = "nvidia-cublas", .version = "13.1"}}};
  CHECK(verdict_of(check_lock, evidence) == "");
  evidence.drift.in_toolchain = {"libcublas.so.13: another build"};
  CHECK(found_by(check_lock, evidence).at(0).fix.text().starts_with("run `cuenv install p`"));
  evidence.drift = {.in_wheels = {"libcublas.so.13: another build"}};
  CHECK(has(found_by(check_lock, evidence).at(0).fix.text(), "pip install nvidia-cublas==13.1"));
}

TEST_CASE("check_lock on a companion")
{
  Evidence evidence{.profile = {.name = "p"}};
  add_toolchain(evidence);
  const Role torch = Role::of(add_framework(evidence));
  Simulation& process = start_process(evidence);
  load(process, "/venv/nccl/libnccl.so.2", torch, Via::rpath);
  evidence.lock.entry = {.companions = {{"libnccl.so.2", {"2.21.5", "feed", "nvidia-nccl-cu12"}}}};
  LockedCompanion& locked = evidence.lock.entry->companions[0];
  FixContext context = context_of(evidence);
  const auto fix = [&] { return found_by(check_lock, context).at(0).fix.text(); };
  CHECK(verdict_of(check_lock, evidence) == "");

  evidence.drift.in_companions = {{"/venv/nccl/libnccl.so.2", "libnccl.so.2: another build"}};
  CHECK(verdict_of(check_lock, evidence) == "error lock-drift");
  CHECK(has(fix(), "--no-deps nvidia-nccl-cu12==2.21.5`"));
  CHECK(fix().ends_with("run `cuenv lock p`"));

  SUBCASE("only NVIDIA's wheels are put into a command")
  {
    locked.library.package = "other";
    CHECK(fix().starts_with("install other 2.21.5 again"));
  }
  SUBCASE("a conda package is named")
  {
    locked = {"libnccl.so.2", {"2.21.5", "feed", "nccl"}, Package::Source::conda, "h0_1"};
    context.condas = {
        {.tool = {.kind = PackageTool::Kind::conda, .program = {"mamba"}, .prefix = "/env"}}};
    CHECK(fix().starts_with("run `mamba install --yes --prefix /env nccl==2.21.5=h0_1`"));
  }
  SUBCASE("the locked wheel is installed, and another file goes before it")
  {
    evidence.python->distributions = {
        {.name = "nvidia-nccl-cu12", .version = "2.21.5", .record = "/site/nccl.dist-info"}};
    process.closure.requests.back().via = Via::preload;
    CHECK(fix().starts_with("take /venv/nccl/libnccl.so.2 out of LD_PRELOAD"));
  }
  SUBCASE("a command that is not shown to load it is not refused")
  {
    evidence.command = {.kind = Command::Kind::python};
    CHECK(verdict_of(check_lock, evidence) == "error lock-drift");
    evidence.reached.clear();
    CHECK(verdict_of(check_lock, evidence) == "warning lock-drift");
  }
}
