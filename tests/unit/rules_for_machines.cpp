// The rules about the driver and the GPU, on machines that the tests cannot be.

#include "evidence.hpp"
#include "protocol/probe.hpp"

using namespace cuenv;
using namespace cuenv::test;

namespace {

// One container for each capability, as machine code.
GpuCode code_for(std::initializer_list<int> capabilities, size_t size = 1)
{
  GpuContainer images;
  for (const int capability : capabilities) {
    images.push_back({.capability = capability, .size = 9000});
  }
  return {size, std::vector<GpuContainer>{images}};
}

Finding explanation_of(const ProbeResult& result, const Machine& machine = {})
{
  return found_by(check_probe_results, Evidence{.machine = machine, .probe_results = {result}})
      .at(0);
}

} // namespace

TEST_CASE("check_driver_files")
{
  struct Row {
    Machine machine;
    std::string verdict;
  };
  const Driver usual{.path = "/usr/lib/libcuda.so.535.104", .version = {535, 104}};
  const Driver compat{.path = "/cuda/compat/libcuda.so.535.104", .version = {535, 104}};
  const Row rows[] = {
      {{.kernel_module = {535, 104}, .driver = usual}, ""},
      {{.kernel_module = {550, 54}, .driver = usual}, "error driver-mismatch"},
      {{.kernel_module = {470, 82}, .driver = compat}, ""},
      {{.kernel_module = {550, 54}, .driver = compat}, "error wrong-driver"},
      {{.driver = {.path = "/stubs/libcuda.so", .is_stub = true}}, "error wrong-driver"},
      {{.driver = usual, .is_wsl = true}, "error wrong-driver"},
      {{.driver = {.path = "/usr/lib/wsl/lib/libcuda.so.1.1"}, .is_wsl = true}, ""},
  };
  for (const Row& row : rows) {
    CAPTURE(&row - rows);
    CHECK(verdict_of(check_driver_files, {.machine = row.machine}) == row.verdict);
    CHECK(verdict_of(check_driver_files, {.command = CommandEvidence(), .machine = row.machine})
          == ""); // a program without CUDA
  }
  CHECK(verdict_of(check_driver_files, {.visible_devices = "-1"}) == "error gpu-hidden");
  CHECK(verdict_of(check_driver_files, {.visible_devices = "0,-1"}) == "");
}

TEST_CASE("a newer libcuda than the kernel module is the probe's to judge")
{
  Evidence evidence{
      .machine = {.kernel_module = {535, 104},
                  .driver = {.path = "/usr/lib/libcuda.so.580.95", .version = {580, 95}}}};
  CHECK(verdict_of(check_driver_files, evidence) == "warning driver-mismatch");
  evidence.machine.is_container = true;
  CHECK(verdict_of(check_driver_files, evidence) == "note driver-mismatch");
  for (const auto& [status, verdict] :
       {std::pair(0, ""), {100, ""}, {805, ""}, {804, "error driver-mismatch"}}) {
    evidence.probe_results = {{.stage = "init", .ok = status == 0, .code = status}};
    CHECK(verdict_of(check_driver_files, evidence) == verdict);
  }
}

TEST_CASE("check_ptx_jit")
{
  Evidence evidence{.machine = {.devices = {{.capability = 86}}}};
  CHECK(verdict_of(check_ptx_jit, evidence) == "");
  evidence.probe_results = {{.stage = "kernel", .code = 221}};
  CHECK(verdict_of(check_ptx_jit, evidence) == "warning smoke-failed");
  evidence.gpu_code[load(start_process(evidence), "/app").real_path] = {};
  CHECK(verdict_of(check_ptx_jit, evidence) == "note smoke-failed");
}

TEST_CASE("check_misplaced_keys")
{
  CHECK(verdict_of(check_misplaced_keys, {}) == "");
  CHECK(verdict_of(check_misplaced_keys,
                   {.profile = {.keys_among_variables = {{"cuenv.toml", 4, "cudnn"}}}})
        == "warning misplaced-key");
}

TEST_CASE("check_handoffs")
{
  Evidence evidence{.profile = {.name = "train"}, .command = CommandEvidence()};
  Handoff& handoff = evidence.command->handoff;
  CHECK(verdict_of(check_handoffs, evidence) == "");

  handoff = {.is_to_nodes = true, .words = {"srun", "-N2", "./app"}, .command_start = 2};
  CHECK(verdict_of(check_handoffs, evidence) == "warning unverified");
  CHECK(
      has(found_by(check_handoffs, evidence)[0].fix.text(), "`srun -N2 cuenv run train -- ./app`"));
  evidence.machine.name = "A100@535";
  CHECK(verdict_of(check_handoffs, evidence) == "note unverified");
  handoff.is_checked_there = true;
  CHECK(verdict_of(check_handoffs, evidence) == "");
  handoff.container = "apptainer";
  CHECK(verdict_of(check_handoffs, evidence) == "warning unverified");
}

TEST_CASE("check_driver_age")
{
  Evidence evidence;
  add_toolchain(evidence, {12, 4, 127});
  Machine& machine = evidence.machine;

  SUBCASE("by its version")
  {
    machine.kernel_module = {470, 82};
    CHECK(verdict_of(check_driver_age, evidence) == "error driver-too-old");
    machine.driver.version = {525, 60, 13};
    CHECK(verdict_of(check_driver_age, evidence) == "");
  }
  SUBCASE("by its ceiling")
  {
    machine.devices = {{.capability = 80}};
    machine.driver.ceiling = {11, 8};
    CHECK(verdict_of(check_driver_age, evidence) == "error driver-too-old");
    machine.driver.ceiling = {12, 2};
    CHECK(verdict_of(check_driver_age, evidence) == "warning driver-too-old");
    machine.driver.ceiling = {12, 4};
    CHECK(verdict_of(check_driver_age, evidence) == "");
  }
  SUBCASE("for a private copy")
  {
    machine.driver.version = {550, 54};
    load(start_process(evidence), "/libs/libcudart.3eda8113.so.13", extension_of_torch("vision"));
    CHECK(verdict_of(check_driver_age, evidence) == "warning driver-too-old");
    evidence.reached = {"vision"};
    CHECK(verdict_of(check_driver_age, evidence) == "error driver-too-old");
  }
}

TEST_CASE("check_gpu_code")
{
  Evidence evidence;
  const Role torch = Role::of(add_framework(evidence));
  Toolchain& toolchain = add_toolchain(evidence);
  Simulation& process = start_process(evidence);
  const auto verdict_on = [&](int capability) {
    evidence.machine.devices = {{.capability = capability}};
    return verdict_of(check_gpu_code, evidence);
  };

  SUBCASE("the toolchain")
  {
    CHECK(verdict_on(37) == "error unsupported-gpu");
    CHECK(verdict_on(70) == "");
    toolchain.cudnn = {.product = Installation::Product::cudnn, .version = {9, 11, 0}};
    evidence.selection.pin.needs_cudnn = true;
    CHECK(verdict_on(75) == "");
    CHECK(verdict_on(70) == "error unsupported-gpu");
    toolchain.cudnn->version = {9, 10, 2};
    CHECK(verdict_on(70) == "");
  }
  SUBCASE("a framework goes by its largest file")
  {
    evidence.gpu_code[load(process, "/main.so", torch).path] = code_for({80}, 100);
    evidence.gpu_code[load(process, "/extra.so", torch).path] = code_for({90});
    CHECK(verdict_on(86) == "");
    CHECK(verdict_on(90) == "error unsupported-gpu");
  }
  SUBCASE("an extension goes by any of its files")
  {
    const Role server = extension_of_torch("server");
    evidence.reached.emplace_back("server");
    evidence.gpu_code[load(process, "/hopper.so", server).path] = code_for({90}, 100);
    evidence.gpu_code[load(process, "/core.so", server).path] = code_for({80});
    CHECK(verdict_on(89) == "");
    CHECK(verdict_on(75) == "error unsupported-gpu");
  }
  SUBCASE("a second device only warns")
  {
    evidence.gpu_code["/app/program"] = code_for({80});
    evidence.machine.devices = {{.index = 0, .capability = 80}, {.index = 1, .capability = 90}};
    CHECK(verdict_of(check_gpu_code, evidence) == "warning unsupported-gpu");
  }
}

TEST_CASE("check_probe_results")
{
  CHECK(verdict_of(check_probe_results,
                   {.probe_results = {{.stage = probe::k_stage_kernel, .ok = true}}})
        == "");

  const ProbeResult no_libcuda{.stage = probe::k_stage_load};
  CHECK(has(explanation_of(no_libcuda, {.is_container = true}).fix.text(), "--gpus all"));
  CHECK(has(explanation_of(no_libcuda, {.is_wsl = true}).fix.text(), "in Windows"));
  CHECK(explanation_of(no_libcuda, {.kernel_module = {535, 104}}).code == Code::wrong_driver);
  CHECK(
      has(explanation_of(no_libcuda, {.drivers_off_the_path = {"/nvidia/libcuda.so.1"}}).fix.text(),
          R"(library_path = ["/nvidia"])"));

  const ProbeResult no_device{.stage = probe::k_stage_init, .code = probe::k_no_device};
  CHECK(
      has(explanation_of(no_device, {.denies_device_access = true}).fix.text(), "join the group"));
  CHECK(explanation_of({.stage = probe::k_stage_init, .code = 803, .call = "cuInit"}).code
        == Code::driver_mismatch);

  // How the probe ended decides the advice, whatever its last words were.
  ProbeResult died{
      .stage = probe::k_stage_kernel, .end = ProbeResult::End::crashed, .detail = "timed out"};
  CHECK_FALSE(has(explanation_of(died).fix.text(), "smoke_timeout"));
  died.end = ProbeResult::End::timed_out;
  CHECK(has(explanation_of(died).fix.text(), "smoke_timeout"));
}
