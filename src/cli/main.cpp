#include "cli/options.hpp"
#include "cli/output.hpp"
#include "util/error.hpp"

#include <exception>

namespace cuenv {
namespace {

// A command that stands in for another keeps its own failures apart from that one's statuses.
int status_for(Error::Kind kind, std::string_view command)
{
  if (!is_one_of(command, {"run", "trace"})) {
    return kind == Error::Kind::failure ? k_exit_finding : k_exit_usage;
  }
  if (kind == Error::Kind::not_found) {
    return k_exit_not_found;
  }
  return kind == Error::Kind::not_executable ? k_exit_not_executable : k_exit_refused;
}

} // namespace
} // namespace cuenv

int main(int argc, char** argv)
{
  using namespace cuenv;
  const std::string_view command = argc > 1 ? argv[1] : "";
  try {
    // It is never destroyed: unmapping its hundreds of files would be wasted time.
    static Host& host = *new Host(Host::of_this_process());
    return dispatch(host, {argv + (argc > 0 ? 1 : 0), argv + argc});
  } catch (const Error& error) {
    print_error(error.what(), error.fix());
    return status_for(error.kind(), command);
  } catch (const std::exception& error) {
    print_error(error.what(),
                "this is a fault in cuenv, or the machine is out of memory; please report it");
    return status_for(Error::Kind::failure, command);
  }
}
