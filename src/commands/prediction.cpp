#include "commands/prediction.hpp"

#include <set>

namespace cuenv {

std::vector<Library> libraries_of(const Evidence& evidence)
{
  std::vector<Library> libraries;
  std::set<std::pair<std::string, std::string>> seen;
  for (const Simulation& simulation : evidence.simulations) {
    for (const Request* request : simulation.requests()) {
      const bool is_found = request->object != k_no_index;
      // The loader is listed where a library asks for it by name.
      const bool is_loader = request == &simulation.closure.requests[1];
      if (request->requester == k_no_index || (is_loader && is_found)) {
        continue;
      }
      Library library{base_name(request->name),
                      is_found ? simulation.object_at(request->object).real_path : "",
                      simulation.requester_of(*request), is_found ? request->via : Via::none};
      if (seen.emplace(library.name, library.path).second) {
        libraries.push_back(std::move(library));
      }
    }
  }
  return libraries;
}

} // namespace cuenv
