// Rules about machines that the tests cannot be.

#include "verify/rules.hpp"
#include "protocol/probe.hpp"

#include <doctest/doctest.h>

using namespace cuenv;

namespace {

Host g_host(FileSystem(), {});

Findings without_libcuda(const Machine& machine)
{
  return verify_device({.host = &g_host, .machine = machine},
                       {.results = {{.stage = probe::k_stage_load}}});
}

} // namespace

TEST_CASE("a Linux driver is the wrong one under WSL2")
{
  Facts facts{.host = &g_host,
              .machine = {.is_wsl = true},
              .driver = "/usr/lib/x86_64-linux-gnu/libcuda.so.535.104.05"};
  Findings findings;
  check_driver_files(facts, findings);
  REQUIRE(findings.size() == 1);
  CHECK(findings[0].code == Code::wrong_driver);

  facts.driver = "/usr/lib/wsl/lib/libcuda.so.1.1";
  check_driver_files(facts, findings);
  CHECK(findings.size() == 1);
}

TEST_CASE("the lack of a driver is explained by the kind of machine"
          * doctest::skip(!installed_drivers(g_host).empty()))
{
  CHECK(has(without_libcuda({.is_container = true}).at(0).fix.text(), "--gpus all"));
  CHECK(has(without_libcuda({.is_wsl = true}).at(0).fix.text(), "in Windows"));
  CHECK(without_libcuda({.kernel_module = {535, 104}}).at(0).code == Code::wrong_driver);
}
