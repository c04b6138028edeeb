#include "catalog/releases.hpp"
#include "gpu/machine.hpp"
#include "version/requirement.hpp"

#include <doctest/doctest.h>

using namespace cuenv;

namespace {

bool pin_admits(const char* spec, const char* version)
{
  const auto parsed = VersionSpec::parse(spec);
  return parsed && parsed->admits(Version::parse(version));
}

bool requirement_admits(const std::string& specifiers, const char* version)
{
  const auto parsed = Requirement::parse("x" + specifiers);
  return parsed && parsed->admits(version) == true;
}

} // namespace

TEST_CASE("a pin compares only as far as its bounds are written")
{
  CHECK(pin_admits("11.8", "11.8.89"));
  CHECK(pin_admits("<=11.8", "11.8.89"));
  CHECK(pin_admits(">=12.1,<13", "12.9.79"));
  CHECK(pin_admits("~=8.6", "8.9.7"));
  CHECK(pin_admits(">=12.0", "12"));
  CHECK_FALSE(pin_admits(">11.8", "11.8.89"));
  CHECK_FALSE(pin_admits("9.1", "9.10.2"));
  CHECK_FALSE(pin_admits("12.4", "12"));
  CHECK_FALSE(pin_admits("!=12.4", "12.4.127"));
  for (const char* bad : {"", "11,8", "11..8", "-1", "=>11", "11.8 12", "99999999999"}) {
    CHECK_FALSE(VersionSpec::parse(bad));
  }
}

TEST_CASE("a pin keeps its meaning for an installer")
{
  CHECK(VersionSpec::parse("11.8").value_or(VersionSpec()).for_installer() == "==11.8.*");
  CHECK(VersionSpec::parse(">8.6,<=9").value_or(VersionSpec()).for_installer() == ">=8.7,<10");
}

TEST_CASE("package versions are ordered as PEP 440 says")
{
  const Strings rising = words(
      "0.9 1.0.dev1 1.0a1.dev1 1.0a1 1.0b2 1.0b2.post1 1.0rc1 1.0 1.0.post1.dev1 1.0-1 1.1 1!0.1");
  for (size_t index = 1; index < rising.size(); ++index) {
    CHECK(requirement_admits(">=" + rising[index - 1], rising[index].c_str()));
    CHECK_FALSE(requirement_admits("<=" + rising[index - 1], rising[index].c_str()));
  }
}

TEST_CASE("specifiers follow PEP 440")
{
  CHECK(requirement_admits("==2.1.*", "2.1.2+cu121"));
  CHECK(requirement_admits("==2.1", "2.1.0+cu121"));
  CHECK(requirement_admits(" (~=1.4.2, !=1.4.3)", "1.4.9"));
  CHECK(requirement_admits("[extra]===odd", "odd"));
  CHECK_FALSE(requirement_admits("==2.1+cu118", "2.1+cu121"));
  CHECK_FALSE(requirement_admits("~=1.4.2", "1.5"));
  CHECK_FALSE(requirement_admits("<2", "2.0rc1"));
  CHECK_FALSE(requirement_admits(">1.7", "1.7.post2"));
  CHECK_FALSE(requirement_admits("<=8.2", "8.2.1"));
}

TEST_CASE("a driver's version is read from either kind of kernel module")
{
  CHECK(kernel_module_version(
            "NVRM version: NVIDIA UNIX x86_64 Kernel Module  535.104.05  Sat\nGCC 12.2.0")
            .text()
        == "535.104.05");
  CHECK(kernel_module_version(
            "NVRM version: NVIDIA UNIX Open Kernel Module for x86_64  570.26  Release")
            .text()
        == "570.26");
  CHECK(Version::parse("450.80.02") < Version::parse("450.102.04"));
  CHECK(driver_floor({12, 9}).text() == "525.60.13");
  CHECK(driver_floor({10, 1}).text() == "418.39");
  CHECK_FALSE(driver_floor({14, 0}));
}
