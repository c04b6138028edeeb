#pragma once

#include <cstddef>

// The part of NVIDIA's interfaces that the probe calls, so that building it needs no CUDA.
// tests/headers holds each line against NVIDIA's own headers. Every function returns a status.

namespace cuenv::probe {

using Handle = void*;
using DevicePointer = unsigned long long;

// X(name, exported name, parameters)
#define CUENV_DRIVER_API(X)                                                                        \
  X(cuInit, cuInit, (unsigned))                                                                    \
  X(cuDriverGetVersion, cuDriverGetVersion, (int*))                                                \
  X(cuGetErrorName, cuGetErrorName, (int, const char**))                                           \
  X(cuDeviceGetCount, cuDeviceGetCount, (int*))                                                    \
  X(cuDeviceGet, cuDeviceGet, (int*, int))                                                         \
  X(cuDeviceGetName, cuDeviceGetName, (char*, int, int))                                           \
  X(cuDeviceGetAttribute, cuDeviceGetAttribute, (int*, int, int))                                  \
  X(cuDeviceTotalMem, cuDeviceTotalMem_v2, (size_t*, int))                                         \
  X(cuDevicePrimaryCtxRetain, cuDevicePrimaryCtxRetain, (Handle*, int))                            \
  X(cuDevicePrimaryCtxRelease, cuDevicePrimaryCtxRelease_v2, (int))                                \
  X(cuCtxSetCurrent, cuCtxSetCurrent, (Handle))                                                    \
  X(cuCtxSynchronize, cuCtxSynchronize, ())                                                        \
  X(cuMemGetInfo, cuMemGetInfo_v2, (size_t*, size_t*))                                             \
  X(cuMemAlloc, cuMemAlloc_v2, (DevicePointer*, size_t))                                           \
  X(cuMemFree, cuMemFree_v2, (DevicePointer))                                                      \
  X(cuMemcpyHtoD, cuMemcpyHtoD_v2, (DevicePointer, const void*, size_t))                           \
  X(cuMemcpyDtoH, cuMemcpyDtoH_v2, (void*, DevicePointer, size_t))                                 \
  X(cuModuleLoadData, cuModuleLoadData, (Handle*, const void*))                                    \
  X(cuModuleGetFunction, cuModuleGetFunction, (Handle*, Handle, const char*))                      \
  X(cuModuleUnload, cuModuleUnload, (Handle))                                                      \
  X(cuLaunchKernel, cuLaunchKernel,                                                                \
    (Handle, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, Handle, void**, \
     void**))

#define CUENV_CUBLAS_API(X)                                                                        \
  X(cublasCreate, cublasCreate_v2, (Handle*))                                                      \
  X(cublasDestroy, cublasDestroy_v2, (Handle))                                                     \
  X(cublasSgemm, cublasSgemm_v2,                                                                   \
    (Handle, int, int, int, int, int, const float*, const float*, int, const float*, int,          \
     const float*, float*, int))

#define CUENV_CUDNN_API(X)                                                                         \
  X(cudnnCreate, cudnnCreate, (Handle*))                                                           \
  X(cudnnDestroy, cudnnDestroy, (Handle))                                                          \
  X(cudnnCreateTensorDescriptor, cudnnCreateTensorDescriptor, (Handle*))                           \
  X(cudnnCreateFilterDescriptor, cudnnCreateFilterDescriptor, (Handle*))                           \
  X(cudnnCreateConvolutionDescriptor, cudnnCreateConvolutionDescriptor, (Handle*))                 \
  X(cudnnDestroyTensorDescriptor, cudnnDestroyTensorDescriptor, (Handle))                          \
  X(cudnnDestroyFilterDescriptor, cudnnDestroyFilterDescriptor, (Handle))                          \
  X(cudnnDestroyConvolutionDescriptor, cudnnDestroyConvolutionDescriptor, (Handle))                \
  X(cudnnSetTensor4dDescriptor, cudnnSetTensor4dDescriptor,                                        \
    (Handle, int, int, int, int, int, int))                                                        \
  X(cudnnSetFilter4dDescriptor, cudnnSetFilter4dDescriptor,                                        \
    (Handle, int, int, int, int, int, int))                                                        \
  X(cudnnSetConvolution2dDescriptor, cudnnSetConvolution2dDescriptor,                              \
    (Handle, int, int, int, int, int, int, int, int))                                              \
  X(cudnnGetConvolutionForwardWorkspaceSize, cudnnGetConvolutionForwardWorkspaceSize,              \
    (Handle, Handle, Handle, Handle, Handle, int, size_t*))                                        \
  X(cudnnConvolutionForward, cudnnConvolutionForward,                                              \
    (Handle, const void*, Handle, const void*, Handle, const void*, Handle, int, void*, size_t,    \
     const void*, Handle, void*))

struct NvmlUtilization {
  unsigned gpu;
  unsigned memory;
};

// The layout of NVML's first interface, which every driver still exports under the plain names.
struct NvmlProcess {
  unsigned pid;
  unsigned long long used_memory; // all ones where it is not known
};

#define CUENV_NVML_API(X)                                                                          \
  X(nvmlInit, nvmlInit_v2, ())                                                                     \
  X(nvmlDeviceGetCount, nvmlDeviceGetCount_v2, (unsigned*))                                        \
  X(nvmlDeviceGetHandleByIndex, nvmlDeviceGetHandleByIndex_v2, (unsigned, Handle*))                \
  X(nvmlDeviceGetName, nvmlDeviceGetName, (Handle, char*, unsigned))                               \
  X(nvmlDeviceGetUtilizationRates, nvmlDeviceGetUtilizationRates, (Handle, NvmlUtilization*))      \
  X(nvmlDeviceGetComputeRunningProcesses, nvmlDeviceGetComputeRunningProcesses,                    \
    (Handle, unsigned*, NvmlProcess*))                                                             \
  X(nvmlDeviceGetMPSComputeRunningProcesses, nvmlDeviceGetMPSComputeRunningProcesses,              \
    (Handle, unsigned*, NvmlProcess*))

// NOLINTNEXTLINE(bugprone-macro-parentheses): the arguments are parts of a declarator
#define CUENV_MEMBER(name, exported, parameters) int(*name) parameters = nullptr;

struct DriverApi {
  CUENV_DRIVER_API(CUENV_MEMBER)
};

struct CublasApi {
  CUENV_CUBLAS_API(CUENV_MEMBER)
};

struct CudnnApi {
  CUENV_CUDNN_API(CUENV_MEMBER)
  const char* (*cudnnGetErrorString)(int) = nullptr;
};

struct NvmlApi {
  CUENV_NVML_API(CUENV_MEMBER)
};

constexpr int k_attribute_capability_major = 75;
constexpr int k_attribute_capability_minor = 76;
constexpr int k_no_binary_for_gpu = 209;
constexpr int k_invalid_ptx = 218;
constexpr int k_cublas_no_transpose = 0;
constexpr int k_cudnn_float = 0;
constexpr int k_cudnn_nchw = 0;
constexpr int k_cudnn_cross_correlation = 1;
constexpr int k_cudnn_implicit_gemm = 0;

} // namespace cuenv::probe
