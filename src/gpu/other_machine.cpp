#include "gpu/other_machine.hpp"

#include "catalog/libraries.hpp"
#include "catalog/releases.hpp"
#include "gpu/this_machine.hpp"
#include "protocol/probe.hpp"
#include "util/error.hpp"
#include "util/format.hpp"

#include <elf.h>

namespace cuenv {
namespace {

// In the order of ProbeResult::End.
const Strings& end_names()
{
  static const Strings names{"answered", "crashed", "timed-out"};
  return names;
}

const char* processor_name()
{
  return host_machine() == EM_X86_64 ? "x86_64" : "aarch64";
}

int number_in(const Value& value)
{
  return static_cast<int>(parse_integer(value.text).value_or(0));
}

std::optional<std::string> text_in(const Value& value)
{
  return value.is_null() ? std::nullopt : std::optional(value.text);
}

Device device_in(const Value& row, const std::string& source)
{
  const Version capability = Version::parse(row["compute_capability"].text);
  if (capability.size() != 2 || capability[0] > 99 || capability[1] > 9) {
    throw bad_input(source + " lists a GPU with no compute capability",
                    "make the file again with `cuenv doctor --json` on that machine");
  }
  return {number_in(row["index"]), row["name"].text, capability[0] * 10 + capability[1],
          static_cast<uint64_t>(parse_integer(row["memory"].text).value_or(0))};
}

ProbeResult result_in(const Value& row)
{
  using End = ProbeResult::End;
  return {.stage = row["stage"].text,
          .device = number_in(row["device"]),
          .ok = row["ok"].text == "true",
          .end = enum_named<End>(end_names(), row["end"].text).value_or(End::answered),
          .code = number_in(row["code"]),
          .call = row["call"].text,
          .detail = row["detail"].text};
}

// In the order of the values.
const Strings& company_names()
{
  static const Strings names{"unknown", "its own driver", "the module's driver"};
  return names;
}

void read_details(const Value& details, const std::string& source, OtherMachine& other)
{
  if (details["processor"].text != processor_name()) {
    throw bad_input(
        sformat("{} is of a machine with an {} processor, and the files here are for {}", source,
                details["processor"].text, processor_name()),
        "build the environment, and check it, on a machine of that kind");
  }
  Machine& machine = other.machine;
  machine.glibc = Version::parse(details["glibc"].text);
  machine.driver.path = details["driver_library"].text;
  machine.driver.is_stub = details["driver_is_stub"].text == "true";
  machine.driver.company =
      enum_named<Driver::Company>(company_names(), details["driver_came_with"].text)
          .value_or(Driver::Company::unknown);
  machine.driver.failure = text_in(details["driver_failure"]);
  machine.drivers_off_the_path = details["drivers_off_the_path"].texts();
  machine.denies_device_access = details["denies_device_access"].text == "true";
  machine.is_wsl = details["wsl"].text == "true";
  machine.is_container = details["container"].text == "true";
  other.visible_devices = text_in(details["visible_devices"]);
  other.probe_results = mapped(details["tests"].items, result_in);
  if (other.probe_results.empty()) {
    throw bad_input(source + " was made under gpu = \"off\", so it does not tell of the GPUs",
                    "make it again with `cuenv doctor auto --json` on that machine");
  }
}

// A report of the first release has no details, and its findings tell how the probe ended.
void infer_details(const Value& report, OtherMachine& other)
{
  Machine& machine = other.machine;
  if (report["driver"].is_null()) {
    machine.driver.failure = "";
    other.probe_results = {{.stage = probe::k_stage_load, .code = probe::k_not_loadable}};
  } else if (machine.devices.empty()) {
    other.probe_results = {{.stage = probe::k_stage_init, .code = probe::k_no_device}};
  }
}

} // namespace

OtherMachine OtherMachine::described(std::string name, const std::optional<Card>& gpu,
                                     const Version& driver, const Version& glibc)
{
  OtherMachine other{{.name = std::move(name),
                      .glibc = glibc,
                      .kernel_module = driver,
                      .driver = {.version = driver, .ceiling = cuda_of_driver(driver)}}};
  if (gpu) {
    other.machine.devices.push_back({.name = gpu->name, .capability = gpu->capability});
  }
  return other;
}

OtherMachine OtherMachine::parse(const std::string& text)
{
  const std::string_view gpu = trim(before(text, "@"));
  if (gpu.empty() && !has(text, "@")) {
    throw bad_input("--for names no machine", "name one, as in `--for A100@535`");
  }
  return described(text, gpu.empty() ? std::nullopt : std::optional(find_card(gpu)),
                   has(text, "@") ? parse_driver_version(after(text, "@")) : Version(), {});
}

OtherMachine OtherMachine::from_report(const Value& report, const std::string& source)
{
  if (report["devices"].type != Value::Type::array) {
    throw bad_input(sformat("{} does not describe {}, since `cuenv doctor` failed there", source,
                            report["host"].text),
                    "run `cuenv doctor` on that machine, and mend what it says first");
  }
  const Value& driver = report["driver"];
  OtherMachine other{.machine = {.name = report["host"].text,
                                 .kernel_module = Version::parse(report["kernel_module"].text),
                                 .driver = {.path = driver["path"].text,
                                            .ceiling = Version::parse(driver["cuda"].text)}},
                     .probed_cuda = report["cuda"]["version"].text,
                     .probed_cudnn = report["cudnn"]["version"].text};
  other.machine.devices =
      mapped(report["devices"].items, [&](const Value& row) { return device_in(row, source); });
  if (report["machine"].is_null()) {
    infer_details(report, other);
  } else {
    read_details(report["machine"], source, other);
  }
  other.machine.driver.version = driver_library_version(other.machine.driver.path);
  return other;
}

std::optional<Machine> with_peers(const std::vector<OtherMachine>& machines)
{
  std::optional<Machine> first;
  for (const OtherMachine& other : machines) {
    if (first) {
      first->peers.push_back(other.machine);
    } else {
      first = other.machine;
    }
  }
  return first;
}

Value machine_json(const Machine& machine, const std::optional<std::string>& visible_devices,
                   const std::vector<ProbeResult>& probe_results)
{
  const Value tests = Value::array_of(probe_results, [](const ProbeResult& result) {
    return Value::table()
        .set("stage", result.stage)
        .set("device", result.device)
        .set("ok", result.ok)
        .set("end", end_names()[static_cast<size_t>(result.end)])
        .set("code", result.code)
        .set("call", Value::or_null(result.call))
        .set("detail", Value::or_null(result.detail));
  });
  return Value::table()
      .set("processor", processor_name())
      .set("glibc", Value::or_null(machine.glibc.text()))
      .set("wsl", machine.is_wsl)
      .set("container", machine.is_container)
      .set("driver_library", Value::or_null(machine.driver.path))
      .set("driver_is_stub", machine.driver.is_stub)
      .set("driver_came_with", company_names()[static_cast<size_t>(machine.driver.company)])
      .set("driver_failure", machine.driver.failure ? *machine.driver.failure : Value())
      .set("drivers_off_the_path", machine.drivers_off_the_path)
      .set("denies_device_access", machine.denies_device_access)
      .set("visible_devices", visible_devices ? *visible_devices : Value())
      .set("tests", tests);
}

Elsewhere loader_on(Host& host, const OtherMachine& other)
{
  const bool is_image = !host.files().is_this_machines();
  return {
      .is_machines_own =
          [](const std::string& name) { return kind_of(base_name(name)) == LibraryKind::driver; },
      .has_its_own = !other.machine.driver.failure,
      // Any other libcuda is this machine's own driver, wherever it lies.
      .goes_along =
          [&host, is_image](const std::string& real_path) {
            return is_image || is_compat_driver(real_path) || is_stub_driver(host, real_path);
          },
      .glibc_minor = is_image ? 0 : other.machine.glibc[1]};
}

Machine as_found_by_job(Host& host, const OtherMachine& other, const Environment& environment)
{
  Machine machine = other.machine;
  if (!machine.glibc || !host.files().is_this_machines()) {
    machine.glibc = read_machine(host).glibc;
  }
  const Driver brought = look_for_driver(host, environment, loader_on(host, other));
  if (!brought.path.empty() && brought.path != machine.driver.path) {
    machine.driver = brought;
    machine.driver.ceiling = cuda_of_driver(brought.version);
  }
  return machine;
}

} // namespace cuenv
