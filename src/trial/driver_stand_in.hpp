#pragma once

#include "observe/evidence.hpp"
#include "util/write.hpp"

namespace cuenv {

// A libcuda.so.1 for a machine that has none, for as long as this lives. It has each function that
// the job's files link to, and each answers that there is no device.
class DriverStandIn {
public:
  DriverStandIn(Host& host, const Evidence& evidence);

  void offer_in(Environment& environment) const;

private:
  TemporaryTree m_directory;
};

} // namespace cuenv
