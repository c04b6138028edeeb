"""For each real package, a job that proves its CUDA support as far as is possible with no GPU.

A job that a package would let go on without the GPU asserts that it did not, so that its exit
status alone tells whether CUDA support is there.
"""

from dataclasses import dataclass

from .oracles import EXERCISES
from .sandbox import HAS_DRIVER
from .stacks import stack

# cuDNN opens each of its parts at the first call that needs it. Only a convolution on a GPU makes
# it open its engines and the cuBLASLt of its own CUDA, so the job opens those in its place.
CUDNN_PARTS = """
import ctypes, os, re
paths = set(re.findall(r"/\\S*/libcudnn\\.so\\S*", open("/proc/self/maps").read()))
assert len(paths) == 1, f"{len(paths)} copies of cuDNN are loaded"
[path] = paths
cudnn = ctypes.CDLL(path)
for part in "Graph Ops Cnn Adv OpsInfer OpsTrain CnnInfer CnnTrain AdvInfer AdvTrain".split():
    assert getattr(cudnn, f"cudnn{part}VersionCheck", int)() == 0
if cudnn.cudnnGetVersion() >= 90000:
    for part in ("engines_precompiled", "engines_runtime_compiled", "heuristic"):
        ctypes.CDLL(f"{os.path.dirname(path)}/libcudnn_{part}.so.9")
    ctypes.CDLL(f"libcublasLt.so.{cudnn.cudnnGetCudartVersion() // 1000}")
"""

TORCH = """
import torch
assert torch.version.cuda and torch.backends.cudnn.version() and torch.cuda.nccl.version()
assert torch.ones(2).numpy().sum() == 2
"""

TORCHVISION = """
import torch, torchvision
assert torchvision.ops.nms(torch.tensor([[0.0, 0, 1, 1]]), torch.ones(1), 0.5).tolist() == [0]
assert torch._C._dispatch_has_kernel_for_dispatch_key("torchvision::nms", "CUDA")
assert len(torchvision.io.encode_png(torch.zeros(1, 2, 2, dtype=torch.uint8)))
"""

TORCHAUDIO = """
import torch, torchaudio
ones = torch.ones(2)
assert torchaudio.functional.lfilter(torch.zeros(8), ones, ones).shape == (8,)
"""

# Making the utilities builds and links the C module that every launch of a kernel needs.
TRITON = """
import triton, triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.backends.nvidia.driver import CudaUtils

@triton.jit
def double(x):
    tl.store(x, tl.load(x) * 2)

source = triton.compiler.ASTSource(double, {"x": "*fp32"})
assert triton.compile(source, target=GPUTarget("cuda", 80, 32)).asm["cubin"]
CudaUtils()
"""

XFORMERS = """
import torch, xformers.ops
assert torch._C._dispatch_has_kernel_for_dispatch_key("xformers::sparse24_apply", "CUDA")
"""

FLASHINFER = """
import flashinfer
assert callable(flashinfer.single_decode_with_kv_cache)
"""

VLLM = """
from vllm import LLM
import torch, vllm._C_stable_libtorch, vllm.vllm_flash_attn._vllm_fa2_C
assert torch._C._dispatch_has_kernel_for_dispatch_key("_C::rms_norm", "CUDA")
"""

# It looks for a CUDA build only once it has seen a GPU, so it is told of one.
BITSANDBYTES = """
import bitsandbytes.cextension as native
from bitsandbytes import cuda_specs
version, text = cuda_specs.get_cuda_version_tuple(), cuda_specs.get_cuda_version_string()
native.get_cuda_specs = lambda: cuda_specs.CUDASpecs((8, 0), text, version)
assert native.get_native_library().compiled_with_cuda
"""

DEEPSPEED = """
import deepspeed
assert deepspeed.DeepSpeedConfig({"train_batch_size": 4}).train_batch_size == 4
"""

# It compiles some kernels with NVRTC only on a GPU, so the job compiles one in its place.
TRANSFORMER_ENGINE = """
import ctypes, torch
import transformer_engine.common
assert "libtransformer_engine.so" in open("/proc/self/maps").read()
loaded, program = ctypes.CDLL(None), ctypes.c_void_p()
loaded.nvrtcCreateProgram(ctypes.byref(program), b"__global__ void k() {}", b"k.cu", 0, None, None)
assert loaded.nvrtcCompileProgram(program, 0, None) == 0, "NVRTC does not compile"
"""

TRANSFORMERS = """
from transformers import AutoModel, BertConfig
config = BertConfig(hidden_size=8, num_hidden_layers=1, num_attention_heads=1)
model = AutoModel.from_config(config)
assert model(**model.dummy_inputs).last_hidden_state.shape[-1] == 8
"""

# A kernel is compiled and linked as for a launch. NVRTC compiles the parts of one that are in C++.
NUMBA_CUDA = """
import math
from numba import cuda, float32
from numba.cuda.cudadrv import nvrtc
from numba.cuda.cudadrv.driver import _Linker

def sine(x):
    x[0] = math.sin(x[0])

linker = _Linker(cc=(8, 0))
linker.add_ptx(cuda.compile_ptx(sine, (float32[:],), cc=(8, 0))[0].encode())
assert linker.complete().code
assert nvrtc.compile("__device__ int zero() { return 0; }", "zero.cu", (8, 0))
"""

CUDA_PYTHON = """
from cuda.bindings import nvjitlink, nvrtc, nvvm
status, program = nvrtc.nvrtcCreateProgram(b"__global__ void k() {}", b"k.cu", 0, [], [])
assert nvrtc.nvrtcCompileProgram(program, 0, []) == (nvrtc.nvrtcResult.NVRTC_SUCCESS,)
assert nvjitlink.version() and nvvm.version()
"""

# CuPy is told which GPU to compile for. Only the loading of the result then needs one.
CUPY_KERNEL = """
import cupy
from cupy.cuda import compiler, runtime
compiler._get_arch = lambda: "80"
compiler._get_arch_for_options_for_nvrtc = lambda arch=None: ("-arch=sm_80", "cubin")
source = "#include <cuda_fp16.h>\\n__global__ void k(__half* x) { *x = __float2half(1); }"
try:
    cupy._core.core.compile_with_cache(source)
except runtime.CUDARuntimeError as error:
    assert "cudaErrorNoDevice" in str(error), error
"""

# JAX makes its own checks of the libraries, then compiles for a GPU that is described to it.
# XLA refuses a cuDNN older than its build only on a GPU, so the job compares them in its place.
JAX = """
import jax
from jax.experimental import topologies
from jax_plugins import xla_cuda12
jax.config.update("jax_platforms", "cpu")
jax.devices()
try:
    xla_cuda12._check_cuda_versions(raise_on_first_error=True)
except RuntimeError as error:
    assert "CUDA_ERROR_NO_DEVICE" in str(error), error
versions = xla_cuda12.cuda_versions
assert versions.cudnn_get_version() // 100 >= versions.cudnn_build_version() // 100, "old cuDNN"
a100 = '''platform_name: "CUDA" gpu_device_info {
    cuda_compute_capability { major: 8 } core_count: 108 fpus_per_core: 64 clock_rate_ghz: 1.4
    threads_per_warp: 32 threads_per_block_limit: 1024 threads_per_core_limit: 2048
    block_dim_limit_x: 65535 block_dim_limit_y: 65535 block_dim_limit_z: 65535
    shared_memory_per_block: 49152 shared_memory_per_core: 167936 l2_cache_size: 41943040
    registers_per_block_limit: 65536 registers_per_core_limit: 65536
    memory_bandwidth: 2039000000000 device_memory_size: 79050250240 }'''
[gpu] = topologies.get_topology_desc("gpu", "cuda", target_config=a100, topology="1x1x1").devices
x = jax.ShapeDtypeStruct((8,), "float32", sharding=jax.sharding.SingleDeviceSharding(gpu))
jax.jit(jax.numpy.sin).lower(x).compile()
"""

ONNX_RUNTIME = f"""
import onnxruntime
onnxruntime.preload_dlls()
{EXERCISES["onnxruntime"]}
assert "libonnxruntime_providers_cuda.so" in open("/proc/self/maps").read(), "no CUDA provider"
"""

# It opens its CUDA library only for a model on a GPU, so the job opens it in its place.
ONNX_RUNTIME_GENAI = """
import ctypes, onnxruntime, onnxruntime_genai
onnxruntime.preload_dlls()
ctypes.CDLL(onnxruntime_genai.__path__[0] + "/libonnxruntime-genai-cuda.so")
"""

CUDF = """
import cudf
assert "libcudf.so" in open("/proc/self/maps").read()
"""

CUML = """
import cuml, pylibraft.random
assert cuml.LinearRegression().get_params()["fit_intercept"]
"""

FAISS = """
import faiss
assert faiss.GpuIndexFlatConfig().device == 0 and faiss.IndexFlatL2(4).ntotal == 0
"""

XGBOOST = """
import xgboost
assert xgboost.build_info()["USE_CUDA"]
xgboost.train({}, xgboost.DMatrix([[0], [1]], label=[0, 1]), 1)
"""

TENSORRT = """
import tensorrt_lean
assert tensorrt_lean.get_plugin_registry() is not None
"""

# It opens cuBLAS only on a GPU, so the job opens it in its place and by the same name.
PADDLE = """
import ctypes, paddle
assert paddle.is_compiled_with_cuda() and paddle.device.get_cudnn_version() // 1000 == 8
ctypes.CDLL("libcublas.so")
"""

WARP = """
import warp
warp.init()
assert 80 in warp.get_cuda_supported_archs()
"""


@dataclass(frozen=True)
class Job:
    """Python code for a stack's interpreter, or else the words of one of its own programs.

    `toolkit` is a second stack with the CUDA that the first does not bring. `library_path` is
    a pattern for the directories of that CUDA that the package's users have to put on the path.
    """

    stack: str
    code: str = ""
    program: tuple = ()
    toolkit: str | None = None
    library_path: str | None = None

    def prefixes(self):
        return [stack(name) for name in (self.stack, self.toolkit) if name]

    def prepare(self, box, prefixes=None):
        """Activates the job's stacks, or these copies of them, and returns its command."""
        prefixes = prefixes or self.prefixes()
        path = [] if HAS_DRIVER else [stack("compat13") / "cuda-compat"]
        if self.library_path:
            path += sorted(prefixes[-1].glob(self.library_path))
        box.env["LD_LIBRARY_PATH"] = ":".join(map(str, path)) or None
        box.env["PATH"] = f"{prefixes[0]}/bin:/usr/bin:/bin"
        box.env["CONDA_PREFIX" if self.program else "VIRTUAL_ENV"] = prefixes[0]
        if self.toolkit:
            box.profile(cuda_root=prefixes[1])
        return self.program or ("python", box.write("job.py", self.code).name)


WHEELS = "lib/*/site-packages/nvidia/*/lib"

JOBS = {
    "torch": Job("torch-2.2", TORCH + CUDNN_PARTS),
    "torchvision": Job("extensions-2.6", TORCHVISION),
    "torchaudio": Job("extensions-2.6", TORCHAUDIO),
    "triton": Job("training", TRITON),
    "xformers": Job("extensions-2.6", XFORMERS),
    "flashinfer": Job("vllm", FLASHINFER),
    "vllm": Job("vllm", VLLM),
    "bitsandbytes": Job("training", BITSANDBYTES),
    "deepspeed": Job("training", DEEPSPEED),
    "transformer-engine": Job("transformer-engine-core", TRANSFORMER_ENGINE),
    "transformers": Job("vllm", TRANSFORMERS),
    "jax": Job("jax", JAX + CUDNN_PARTS),
    "cupy": Job("cupy", EXERCISES["cupy"] + CUPY_KERNEL),
    "cupy-13": Job("cupy-13.3", CUPY_KERNEL, library_path=WHEELS),
    "onnxruntime": Job("onnxruntime", ONNX_RUNTIME + CUDNN_PARTS),
    "onnxruntime-genai": Job("onnxruntime-genai", ONNX_RUNTIME_GENAI),
    "ctranslate2": Job("ctranslate2", EXERCISES["ctranslate2"], library_path=WHEELS),
    "numba-cuda": Job("numba", NUMBA_CUDA),
    "cuda-python": Job("cuda-python", CUDA_PYTHON),
    "cudf": Job("rapids", CUDF),
    "cuml": Job("rapids", CUML),
    "faiss": Job("faiss", FAISS),
    "xgboost": Job("xgboost", XGBOOST),
    "tensorrt": Job("tensorrt", TENSORRT),
    "paddle": Job("paddle", PADDLE + CUDNN_PARTS, toolkit="cuda118", library_path="lib"),
    "warp": Job("warp", WARP),
    "llama.cpp": Job("llama.cpp", program=("llama-cli", "--list-devices")),
}
