// Preloaded into an installer, this stops it before its Nth change to an environment, until the
// test lets it go on. PAUSE_AT is that number, PAUSE_IN the environment, and PAUSE_FILE a file that
// is made at the stop and whose removal ends it.

#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static atomic_long changes;

static void before_changing(const char* path)
{
  const char* file = getenv("PAUSE_FILE");
  if (!file || !strstr(path, getenv("PAUSE_IN"))
      || ++changes != strtol(getenv("PAUSE_AT"), NULL, 10)) {
    return;
  }
  close(open(file, O_WRONLY | O_CREAT, 0600));
  while (access(file, F_OK) == 0) {
    usleep(1000);
  }
}

#define PAUSE_BEFORE(name, path, parameters, arguments)                                            \
  int name parameters                                                                              \
  {                                                                                                \
    __typeof__(name)* real = NULL;                                                                 \
    *(void**)&real = dlsym(RTLD_NEXT, #name);                                                      \
    before_changing(path);                                                                         \
    return real arguments;                                                                         \
  }

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's names are reserved
PAUSE_BEFORE(unlink, path, (const char* path), (path))
PAUSE_BEFORE(remove, path, (const char* path), (path))
PAUSE_BEFORE(rmdir, path, (const char* path), (path))
PAUSE_BEFORE(mkdir, path, (const char* path, mode_t mode), (path, mode))
PAUSE_BEFORE(chmod, path, (const char* path, mode_t mode), (path, mode))
PAUSE_BEFORE(rename, from, (const char* from, const char* to), (from, to))
PAUSE_BEFORE(link, to, (const char* from, const char* to), (from, to))
PAUSE_BEFORE(linkat, to, (int a, const char* from, int b, const char* to, int flags),
             (a, from, b, to, flags))
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
