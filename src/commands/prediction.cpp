#include "commands/prediction.hpp"

#include <set>

namespace cuenv {

std::vector<Library> libraries_of(const Evidence& evidence)
{
  std::vector<Library> libraries;
  std::set<std::pair<std::string, std::string>> seen;
  for (const auto& [simulation, request, object, role] : all_requests(evidence)) {
    // The loader is listed where a library asks for it by name.
    const bool is_loader = &request == &simulation.closure.requests[1];
    if (request.requester == k_no_index || (is_loader && object)) {
      continue;
    }
    Library library{base_name(request.name), object ? object->real_path : "",
                    simulation.requester_of(request), object ? request.via : Via::none};
    if (seen.emplace(library.name, library.path).second) {
      libraries.push_back(std::move(library));
    }
  }
  return libraries;
}

} // namespace cuenv
