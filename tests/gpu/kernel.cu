// Fails unless its kernel runs.

#include <cstdio>

__global__ void mark(int* value)
{
  *value = 42;
}

int main()
{
  int* on_device = nullptr;
  int value = 0;
  if (cudaMalloc(&on_device, sizeof(int)) == cudaSuccess) {
    mark<<<1, 1>>>(on_device);
    cudaMemcpy(&value, on_device, sizeof(int), cudaMemcpyDeviceToHost);
  }
  puts(value == 42 ? "the kernel ran" : "it failed");
  return value == 42 ? 0 : 1;
}
