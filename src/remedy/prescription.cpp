#include "remedy/prescription.hpp"

namespace cuenv {

void prescribe(const Evidence& evidence, Findings& findings)
{
  if (evidence.supplies.extent != Supplies::Extent::all) {
    return;
  }
  Faults faults;
  for (Finding& finding : findings) {
    if (finding.severity != Severity::note && !finding.is_tolerable
        && !contains(evidence.profile.ignore, name_of(finding.code))) {
      faults.push_back(&finding);
    }
  }
  prescribe_for_lost_files(evidence, faults);
  if (evidence.python) {
    prescribe_wheels(evidence, faults);
    prescribe_for_extensions(evidence, faults);
    prescribe_for_absent_packages(evidence, faults);
    prescribe_for_frameworks(evidence, faults);
  }
}

} // namespace cuenv
