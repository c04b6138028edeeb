#pragma once

// Stand-ins for NVIDIA's libraries, which compute on the host. Variables make them misbehave:
//
//   STANDIN_FAULT    FUNCTION=STATUS, or FUNCTION=abort, hang, stop (itself) or wrong
//   STANDIN_GPUS     a compute capability for each GPU, with :taken or :full behind a busy one
//   STANDIN_CUDA     the driver's version, such as 12040
//   STANDIN_LOG      a file that gets a line for each cuInit

#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace standin {

inline const char* fault_for(const char* function)
{
  const char* fault = getenv("STANDIN_FAULT");
  const size_t length = strlen(function);
  return fault && strncmp(fault, function, length) == 0 && fault[length] == '=' ? fault + length + 1
                                                                                : "";
}

// The status that `function` is to return, if it is to return at all.
inline int status_for(const char* function)
{
  const char* fault = fault_for(function);
  if (strcmp(fault, "abort") == 0) {
    fprintf(stderr, "%s gives up\n", function);
    abort();
  }
  if (strcmp(fault, "stop") == 0) {
    raise(SIGSTOP);
  }
  while (strcmp(fault, "hang") == 0) {
    pause();
  }
  return static_cast<int>(strtol(fault, nullptr, 10));
}

inline bool miscomputes(const char* function)
{
  return strcmp(fault_for(function), "wrong") == 0;
}

} // namespace standin
