#include "probe/memory.hpp"
#include "probe/tests.hpp"

#include <dlfcn.h>

#include <cstdio>
#include <cstring>
#include <initializer_list>

namespace cuenv::probe {
namespace {

constexpr char k_ptx[] =
#include "kernel.ptx.inc"
    ;

int load_module(const DriverApi& driver, Handle& module)
{
  // The driver keeps what it has compiled in the home directory, and would take the kernel from
  // there even if it had lost its compiler since. So where that may be, the text is one that it has
  // not seen.
  const bool has_compiler = dlopen("libnvidia-ptxjitcompiler.so.1", RTLD_LAZY) != nullptr;
  char text[sizeof(k_ptx) + 16];
  snprintf(text, sizeof(text), "%s// %08x\n", k_ptx, has_compiler ? 0 : random_number());
  const int status = driver.cuModuleLoadData(&module, text);
  if (status != k_invalid_ptx && status != k_no_binary_for_gpu) {
    return status;
  }
  // A driver that has dropped the oldest targets may refuse to read their PTX at all.
  for (const char* line : {".version 6.3", ".target sm_75"}) {
    char directive[8] = {};
    memcpy(directive, line, sizeof(directive) - 1);
    memcpy(strstr(text, directive), line,
           strlen(line)); // NOLINT(bugprone-not-null-terminated-result)
  }
  return driver.cuModuleLoadData(&module, text) == 0 ? 0 : status;
}

bool run_kernel(const DriverApi& driver, const Stage& stage, Handle function)
{
  constexpr unsigned k_threads = 128;
  uint32_t count = 5000; // the last block is only partly used
  uint32_t factor = random_number() | 1;
  Mirror<uint32_t> in(driver, stage, count);
  Mirror<uint32_t> out(driver, stage, count);
  if (!in.fill(random_number) || !out.fill(random_number)) {
    return false;
  }
  uint32_t* from = in.device();
  uint32_t* to = out.device();
  void* arguments[] = {static_cast<void*>(&from), static_cast<void*>(&to), &factor, &count};
  if (!stage.check(driver.cuLaunchKernel(function, (count + k_threads - 1) / k_threads, 1, 1,
                                         k_threads, 1, 1, 0, nullptr, arguments, nullptr),
                   "cuLaunchKernel")
      || !out.download()) {
    return false;
  }
  for (uint32_t index = 0; index < count; ++index) {
    if (const uint32_t expected = in[index] * factor + index; out[index] != expected) {
      return stage.wrong("element %u is %u and should be %u", index, out[index], expected);
    }
  }
  return stage.pass();
}

// All that can be tried with no kernel.
bool keeps_data(const DriverApi& driver, const Stage& stage)
{
  constexpr uint32_t k_count = 5000;
  const uint32_t first = random_number();
  uint32_t next = first;
  Mirror<uint32_t> data(driver, stage, k_count);
  if (!data.fill([&] { return next++; }) || !data.download()) {
    return false;
  }
  for (uint32_t index = 0; index < k_count; ++index) {
    if (data[index] != first + index) {
      return stage.wrong("element %u did not come back as it was sent", index);
    }
  }
  return true;
}

} // namespace

bool test_kernel(const DriverApi& driver, const Stage& stage)
{
  Handle module = nullptr;
  Handle function = nullptr;
  const int status = load_module(driver, module);
  const bool lacks_jit = status == k_jit_not_found || status == k_jit_disabled;
  if (lacks_jit && !keeps_data(driver, stage)) {
    return false;
  }
  if (!stage.check(status, "cuModuleLoadData")) {
    return lacks_jit;
  }
  const bool ok = stage.check(driver.cuModuleGetFunction(&function, module, "cuenv_smoke"),
                              "cuModuleGetFunction")
                  && run_kernel(driver, stage, function);
  driver.cuModuleUnload(module);
  return ok;
}

} // namespace cuenv::probe
