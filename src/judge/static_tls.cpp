// static-tls

#include "judge/rules.hpp"
#include "plan/guard.hpp"
#include "util/format.hpp"

namespace cuenv {

void check_static_tls(const Evidence& evidence, Faults& faults)
{
  if (evidence.static_tls <= k_usual_static_tls) {
    return;
  }
  const Object* largest = nullptr;
  for (const Simulation& simulation : evidence.simulations) {
    for (const Object* object : simulation.startup_libraries()) {
      largest = !largest || object->tls_size > largest->tls_size ? object : largest;
    }
  }
  if (largest) {
    faults.push_back(
        {Code::static_tls, Severity::warning,
         sformat("strict isolation has to reserve {} bytes of static TLS, chiefly for {}, and that "
                 "comes out of every thread's stack",
                 evidence.static_tls, largest->real_path),
         WrongLibrary{WrongLibrary::large_static_tls}});
    faults.back().is_tolerable = true;
  }
}

} // namespace cuenv
