// static-tls

#include "util/format.hpp"
#include "verify/rules.hpp"

namespace cuenv {

void check_static_tls(const Facts& facts, Findings& findings)
{
  const Object* largest = nullptr;
  for (const Simulation& simulation : facts.simulations) {
    for (const Object* object : facts.static_tls > k_usual_static_tls
                                    ? simulation.startup_libraries()
                                    : std::vector<const Object*>()) {
      largest = !largest || object->file->tls_size > largest->file->tls_size ? object : largest;
    }
  }
  if (largest) {
    findings.push_back(
        {Code::static_tls, Severity::warning,
         sformat("strict isolation has to reserve {} bytes of static TLS, chiefly "
                 "for {}, and that comes out of every thread's stack",
                 facts.static_tls, largest->real_path),
         Fix::by_setting("isolation", "path")
             .noting(
                 "if no thread with a small stack fails, add ignore = [\"static-tls\"] instead")});
  }
}

} // namespace cuenv
