"""Small CUDA projects, one for each build system."""

import re
from pathlib import Path

PROGRAM = r"""
#include <cublas_v2.h>
#include <cuda.h>
#include <cuda_fp16.h>
#include <cub/cub.cuh>

#include <cstdio>

__global__ void mark(half* value) { *value = __float2half(42); }

int main(int argc, char**)
{
  int blas = 0;
  cublasGetProperty(MAJOR_VERSION, &blas);
  printf("nvcc %d.%d, headers %d.%d, cuBLAS %d\n", __CUDACC_VER_MAJOR__, __CUDACC_VER_MINOR__,
         CUDART_VERSION / 1000, CUDART_VERSION % 1000 / 10, blas);
  if (argc > 1) {
    mark<<<1, 1>>>(nullptr);
  }
}
"""

MAKEFILE = """
CUDA_PATH ?= /usr/local/cuda
NVCC ?= $(CUDA_PATH)/bin/nvcc

by-make: main.cu
\t$(NVCC) -ccbin g++ -MD -MF by-make.d -c main.cu -o main.o
\tg++ main.o -o $@ -L$(CUDA_PATH)/lib64 -lcublas -lcudart_static -ldl -lrt -pthread
"""

CMAKE = """
cmake_minimum_required(VERSION 3.20)
project(example CXX)
enable_language(CUDA)
find_package(CUDAToolkit REQUIRED)
add_executable(by-cmake main.cu)
target_link_libraries(by-cmake CUDA::cublas)
add_library(driver MODULE driver.cpp)
target_link_libraries(driver CUDA::cuda_driver CUDA::cublas)
target_link_options(driver PRIVATE -Wl,--no-undefined)
"""

DRIVER = """
#include <cublas_v2.h>
#include <cuda.h>
int allocate(CUdeviceptr* block) { return cuInit(0) + cuMemAlloc(block, 8); }
"""

EXTENSION = """
#include <ATen/cuda/CUDAContext.h>
#include <torch/library.h>

__global__ void add(float* values) { values[threadIdx.x] += 41; }

int64_t release(const std::optional<at::Tensor>& values)
{
  if (values) {
    add<<<1, values->numel(), 0, at::cuda::getCurrentCUDAStream()>>>(values->data_ptr<float>());
  }
  return __CUDACC_VER_MAJOR__ * 10 + __CUDACC_VER_MINOR__;
}

TORCH_LIBRARY(example, library) { library.def("release", &release); }

#include <Python.h>
static PyModuleDef module = {PyModuleDef_HEAD_INIT, "example"};
PyMODINIT_FUNC PyInit_example() { return PyModule_Create(&module); }
"""

SETUP = """
from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CUDAExtension

setup(
    name="example",
    ext_modules=[CUDAExtension("example", ["example.cu"])],
    cmdclass={"build_ext": BuildExtension},
)
"""


def write_program(box):
    box.write("main.cu", PROGRAM)
    box.write("driver.cpp", DRIVER)
    box.write("Makefile", MAKEFILE)
    box.write("CMakeLists.txt", CMAKE)


def write_extension(box):
    box.write("example.cu", EXTENSION)
    box.write("setup.py", SETUP)


def headers_in(*dependency_files):
    """The real path of every file that a compiler has said it read."""
    words = (word for each in dependency_files for word in re.split(r"\s+", each.read_text()))
    return {Path(word).resolve() for word in words if word.startswith("/")}
