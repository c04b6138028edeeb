#include "cli/options.hpp"
#include "cli/output.hpp"
#include "util/error.hpp"

#include <algorithm>
#include <cstdlib>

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

// `run [PROFILE] -- CMD`, which every rank of a job starts with, needs no parser.
int run_or_dispatch(Host& host, const Strings& arguments)
{
  const auto dashes = std::ranges::find(arguments, "--");
  const auto position = dashes - arguments.begin();
  const bool is_plain_run = arguments.end() - dashes > 1 && arguments[0] == "run"
                            && (position == 1 || (position == 2 && !arguments[1].starts_with('-')));
  if (!is_plain_run) {
    return dispatch(host, arguments);
  }
  return command_run(host, {.profile = position == 2 ? arguments[1] : "",
                            .command = {dashes + 1, arguments.end()}});
}

} // namespace
} // namespace cuenv

int main(int argc, char** argv)
{
  using namespace cuenv;
  const std::string_view command = argc > 1 ? argv[1] : "";
  try {
    Host host = Host::of_this_process();
    // exit leaves the host standing: unmapping its hundreds of files would be wasted time.
    std::exit(run_or_dispatch(host, {argv + (argc > 0 ? 1 : 0), argv + argc}));
  } catch (const Error& error) {
    print_error(error.what(), error.fix());
    return status_for(error.kind(), command);
  } catch (const std::exception& error) {
    print_error(error.what(),
                "this is a fault in cuenv, or the machine is out of memory; please report it");
    return status_for(Error::Kind::failure, command);
  }
}
