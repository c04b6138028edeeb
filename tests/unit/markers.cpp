#include "python/markers.hpp"

#include <doctest/doctest.h>

using namespace cuenv;

TEST_CASE("a marker is held against CPython on Linux")
{
  const MarkerContext context{"3.11", "x86_64", "and-cuda"};
  for (const char* marker :
       {"", R"(platform_system == "Linux" and platform_machine == 'x86_64')",
        "python_version >= '3.9'", "'3.9' < python_version", "sys_platform != 'win32'",
        "extra == 'and_cuda'", "platform_machine in 'x86_64 aarch64'",
        "(os_name == 'nt' or os_name == 'posix') and python_version < '3.12'",
        "os_name == 'posix' or os_name == 'nt' and python_version < '3'"}) {
    CAPTURE(marker);
    CHECK(marker_holds(marker, context));
  }
  for (const char* marker :
       {"sys_platform == 'darwin'", "python_version < '3.9'", "extra == 'test'",
        "'linux' not in sys_platform", "no_such_variable != 'x'", "(os_name == 'posix'",
        "os_name == 'posix' and"}) {
    CAPTURE(marker);
    CHECK(!marker_holds(marker, context));
  }
  CHECK(!marker_holds(std::string(100'000, '('), context));
  CHECK(extras_in("extra == 'A_b' or (os_name == 'nt' and extra == \"c\")") == Strings{"a-b", "c"});
}
