// A stand-in for libcuda.so.1. fault.hpp lists its variables; STANDIN_NODE names a device file for
// it to hold open, and STANDIN_TARGET the only PTX target that it accepts.

#include "fault.hpp"
#include "ptx.hpp"

#include <fcntl.h>

#include <sstream>

using standin::Kernel;
using standin::miscomputes;
using standin::status_for;

namespace {

constexpr size_t k_memory = size_t{2} << 30;
constexpr int k_invalid_context = 201;

struct Gpu {
  int capability;
  std::string state;
};

std::vector<Gpu> g_gpus;
const Gpu* g_current = nullptr;
std::map<void*, size_t> g_blocks;
size_t g_used = 0;

std::string variable(const char* name, const char* otherwise)
{
  const char* value = getenv(name);
  return value ? value : otherwise;
}

std::vector<std::string> fields(const std::string& text)
{
  std::vector<std::string> all;
  std::istringstream stream(text);
  for (std::string field; std::getline(stream, field, ',');) {
    all.push_back(field);
  }
  return all;
}

std::vector<Gpu> visible_gpus()
{
  std::vector<Gpu> all;
  for (const std::string& field : fields(variable("STANDIN_GPUS", "86"))) {
    all.push_back({std::stoi(field), field.substr(field.find(':') + 1)});
  }
  if (!getenv("CUDA_VISIBLE_DEVICES")) {
    return all;
  }
  std::vector<Gpu> visible;
  for (const std::string& field : fields(variable("CUDA_VISIBLE_DEVICES", ""))) {
    const size_t index = strtoul(field.c_str(), nullptr, 10);
    if (index >= all.size()) {
      break;
    }
    visible.push_back(all[index]);
  }
  return visible;
}

// A fault that was asked for, else the status of any call that needs a context.
int in_context(const char* function)
{
  const int status = status_for(function);
  return status != 0 || g_current ? status : k_invalid_context;
}

} // namespace

extern "C" {

int cuInit(unsigned /*flags*/)
{
  if (FILE* log = fopen(variable("STANDIN_LOG", "").c_str(), "a")) {
    fprintf(log, "%d\n", getpid());
    fclose(log);
  }
  open(variable("STANDIN_NODE", "").c_str(), O_RDONLY);
  g_gpus = visible_gpus();
  return g_gpus.empty() ? 100 : status_for(__func__);
}

int cuDriverGetVersion(int* version)
{
  *version = std::stoi(variable("STANDIN_CUDA", "13000"));
  return 0;
}

int cuGetErrorName(int /*status*/, const char** name)
{
  *name = "CUDA_ERROR_STAND_IN";
  return 0;
}

int cuDeviceGetCount(int* count)
{
  *count = static_cast<int>(g_gpus.size());
  return status_for(__func__);
}

int cuDeviceGet(int* device, int index)
{
  *device = index;
  return status_for(__func__);
}

int cuDeviceGetName(char* name, int size, int /*device*/)
{
  snprintf(name, static_cast<size_t>(size), "Stand-in GPU");
  return 0;
}

int cuDeviceGetAttribute(int* value, int attribute, int device)
{
  const int capability = g_gpus.at(static_cast<size_t>(device)).capability;
  *value = attribute == 75 ? capability / 10 : capability % 10;
  return attribute == 75 || attribute == 76 ? 0 : 1;
}

int cuDeviceTotalMem_v2(size_t* bytes, int /*device*/)
{
  *bytes = k_memory;
  return 0;
}

int cuDevicePrimaryCtxRetain(Gpu** context, int device)
{
  *context = &g_gpus.at(static_cast<size_t>(device));
  return (*context)->state == "taken" ? 46 : status_for(__func__);
}

int cuDevicePrimaryCtxRelease(int /*device*/)
{
  g_current = nullptr;
  return 0;
}

int cuCtxSetCurrent(const Gpu* context)
{
  g_current = context;
  return 0;
}

int cuCtxSynchronize()
{
  return in_context(__func__);
}

int cuMemGetInfo_v2(size_t* available, size_t* total)
{
  *available = g_current && g_current->state == "full" ? 1 << 20 : k_memory - g_used;
  *total = k_memory;
  return in_context(__func__);
}

int cuMemAlloc_v2(void** block, size_t bytes)
{
  if (const int status = bytes > k_memory - g_used ? 2 : in_context("cuMemAlloc"); status != 0) {
    return status;
  }
  *block = malloc(bytes);
  g_used += g_blocks[*block] = bytes;
  return 0;
}

int cuMemFree_v2(void* block)
{
  const size_t bytes = g_blocks.at(block);
  const bool leaks = miscomputes("cuMemFree") && bytes == size_t{8} << 20;
  g_used -= leaks ? 0 : bytes;
  g_blocks.erase(block);
  free(block);
  return 0;
}

int cuMemcpyHtoD_v2(void* to, const void* from, size_t bytes)
{
  memcpy(to, from, bytes);
  return in_context("cuMemcpyHtoD");
}

int cuMemcpyDtoH_v2(void* to, const void* from, size_t bytes)
{
  memcpy(to, from, bytes);
  return in_context("cuMemcpyDtoH");
}

int cuModuleLoadData(Kernel** module, const char* source)
{
  if (variable("CUDA_DISABLE_PTX_JIT", "") == "1") {
    return 223;
  }
  *module = new Kernel(source);
  const std::string only = variable("STANDIN_TARGET", "");
  return only.empty() || only == (*module)->target ? in_context(__func__) : 218;
}

int cuModuleGetFunction(Kernel** function, Kernel* module, const char* name)
{
  *function = module;
  return module->name == name ? 0 : 500;
}

int cuModuleUnload(Kernel* module)
{
  delete module;
  return 0;
}

int cuLaunchKernel(const Kernel* kernel, unsigned blocks, unsigned /*y*/, unsigned /*z*/,
                   unsigned width, unsigned /*y*/, unsigned /*z*/, unsigned /*shared*/,
                   void* /*stream*/, void** arguments, void** /*extra*/)
{
  for (unsigned index = miscomputes(__func__) ? 1 : 0; index < blocks * width; ++index) {
    if (!kernel->run(index / width, width, index % width, arguments)) {
      return 719;
    }
  }
  return in_context(__func__);
}
}
