#include "toolchain/pin.hpp"

#include "util/format.hpp"

namespace cuenv {

std::string Pin::describe() const
{
  return sformat("CUDA{}{}", cuda ? " " + cuda->text() : "",
                 cudnn ? " with cuDNN " + cudnn->text() : "");
}

} // namespace cuenv
