#include "probe/libraries.hpp"

#include <dlfcn.h>

namespace cuenv::probe {
namespace {

class Library {
public:
  Library(const Stage& stage, const char* name)
      : m_stage(stage),
        m_handle(dlopen(name, RTLD_LAZY)),
        m_ok(m_handle || stage.fail(k_not_loadable, "dlopen", dlerror()))
  {
  }

  template <typename Function>
  void find(Function*& function, const char* exported)
  {
    if (m_ok && !function) {
      function = reinterpret_cast<Function*>(dlsym(m_handle, exported));
      m_ok = function || m_stage.fail(k_not_loadable, "dlsym", dlerror());
    }
  }

  void* optional(const char* exported) const { return m_ok ? dlsym(m_handle, exported) : nullptr; }
  bool ok() const { return m_ok; }

private:
  const Stage& m_stage;
  void* m_handle;
  bool m_ok;
};

} // namespace

#define CUENV_FIND(name, exported, parameters) library.find(api.name, #exported);

bool load(const Stage& stage, const char* name, DriverApi& api)
{
  Library library(stage, name);
  if (!library.optional("cuDevicePrimaryCtxRelease_v2")) {
    library.find(api.cuDevicePrimaryCtxRelease, "cuDevicePrimaryCtxRelease"); // before CUDA 11
  }
  CUENV_DRIVER_API(CUENV_FIND)
  return library.ok();
}

bool load(const Stage& stage, const char* name, CublasApi& api)
{
  Library library(stage, name);
  CUENV_CUBLAS_API(CUENV_FIND)
  return library.ok();
}

bool load(const Stage& stage, const char* name, CudnnApi& api)
{
  Library library(stage, name);
  CUENV_CUDNN_API(CUENV_FIND)
  library.find(api.cudnnGetErrorString, "cudnnGetErrorString");
  return library.ok();
}

#define CUENV_FIND_IF_THERE(name, exported, parameters)                                            \
  api.name = reinterpret_cast<decltype(api.name)>(library.optional(#exported));

bool load(const Stage& stage, const char* name, NvmlApi& api)
{
  const Library library(stage, name);
  CUENV_NVML_API(CUENV_FIND_IF_THERE)
  return library.ok();
}

} // namespace cuenv::probe
