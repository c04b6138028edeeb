// Compiles only if the probe's declarations agree with NVIDIA's headers.

#include "plain_types.hpp"
#include "probe/api.hpp"
#include "protocol/probe.hpp"

#include <cublas_v2.h>
#include <cuda.h>
#include <cudnn.h>

namespace {

using namespace cuenv::probe;

constexpr bool same_text(const char* a, const char* b)
{
  return *a == *b && (*a == '\0' || same_text(a + 1, b + 1));
}

// The headers turn a plain name into the exported one with a macro, which expands on the way here.
#define TEXT(name) #name
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are parts of a declarator
#define AGREES(name, exported, parameters)                                                         \
  static_assert(std::is_same_v<decltype(plain(&exported)), int(*) parameters>);                    \
  static_assert(same_text(TEXT(name), #exported));

// NOLINTEND(bugprone-macro-parentheses)

CUENV_DRIVER_API(AGREES)
CUENV_CUBLAS_API(AGREES)
CUENV_CUDNN_API(AGREES)
static_assert(
    std::is_same_v<decltype(plain(&cudnnGetErrorString)), decltype(CudnnApi::cudnnGetErrorString)>);

static_assert(k_attribute_capability_major == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
static_assert(k_attribute_capability_minor == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
static_assert(k_out_of_memory == CUDA_ERROR_OUT_OF_MEMORY);
static_assert(k_device_unavailable == CUDA_ERROR_DEVICE_UNAVAILABLE);
static_assert(k_no_device == CUDA_ERROR_NO_DEVICE);
static_assert(k_invalid_device == CUDA_ERROR_INVALID_DEVICE);
static_assert(k_not_initialized == CUDA_ERROR_NOT_INITIALIZED);
static_assert(k_jit_not_found == CUDA_ERROR_JIT_COMPILER_NOT_FOUND);
static_assert(k_jit_disabled == CUDA_ERROR_JIT_COMPILATION_DISABLED);
static_assert(k_unknown_error == CUDA_ERROR_UNKNOWN);
static_assert(k_no_binary_for_gpu == CUDA_ERROR_NO_BINARY_FOR_GPU);
static_assert(k_invalid_ptx == CUDA_ERROR_INVALID_PTX);
static_assert(k_cublas_no_transpose == CUBLAS_OP_N);
static_assert(k_cudnn_float == CUDNN_DATA_FLOAT);
static_assert(k_cudnn_nchw == CUDNN_TENSOR_NCHW);
static_assert(k_cudnn_cross_correlation == CUDNN_CROSS_CORRELATION);
static_assert(k_cudnn_implicit_gemm == CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM);

} // namespace
