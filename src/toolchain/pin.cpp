#include "toolchain/pin.hpp"

#include "util/format.hpp"

namespace cuenv {

std::string Pin::describe() const
{
  return sformat("CUDA{}{}{}", cuda ? " " + cuda->text() : "",
                 needs_compiler ? " and its nvcc" : "",
                 cudnn ? " with cuDNN " + cudnn->text() : "");
}

} // namespace cuenv
