"""What users stored in format 1 opens in this release. These texts never change."""

from support import cuda, elf
from support.released import fnv1a_128

LOCK = """version = 1
[profiles.p.linux-x86_64]
cuda = "11.8.89"
from_environment = false
[profiles.p.linux-x86_64.libraries]
"libcudart.so.11.0" = { version = "11.8.89", build_id = "0123456789abcdef", package = "nvidia-cuda-runtime-cu11" }
[profiles.p.linux-x86_64.packages]
nvidia-cuda-runtime-cu11 = { source = "pypi", version = "11.8.89", sha256 = "feed" }
"""  # fmt: skip  # noqa: E501

LOCK_WITH_COMPANIONS = LOCK + """[profiles.p.linux-x86_64.companions]
"libcusparseLt.so.0" = { version = "0.7.1.0", build_id = "c0de", package = "cusparselt", source = "conda", build = "h0_1" }
"libnccl.so.2" = [{ version = "2.21.5", build_id = "beef", package = "nvidia-nccl-cu11", source = "pypi" }, { build_id = "f00d" }]
"""  # fmt: skip  # noqa: E501


def test_a_profile_a_lock_and_a_stored_toolchain(box):
    box.write("cuenv.toml", 'version = 1\n[profiles.p]\ncuda = "11.8"\n')
    box.write("cuenv.lock", LOCK + LOCK.split("\n", 1)[1].replace("x86_64", "aarch64"))
    stored = box.home / ".local/share/cuenv/toolchains/cuda-11.8.89-pypi"
    runtime = stored / "nvidia/cuda_runtime/lib/libcudart.so.11.0"
    elf.library(runtime, flags=["-Wl,--build-id=0x0123456789abcdef"])
    cuda.distribution(stored, "nvidia-cuda-runtime-cu11", "11.8.89")
    (stored / "cuenv-toolchain.toml").write_text(
        'version = 1\n[sha256]\nnvidia-cuda-runtime-cu11 = "feed"\n'
    )
    box.succeed("lock", "--check")
    box.succeed("lock")
    assert (box.project / "cuenv.lock").read_text().count('sha256 = "feed"') == 2
    box.succeed("uninstall", stored.name)


def test_a_lock_with_companions(box):
    kit = box.root / "kit"
    runtime = kit / "nvidia/cuda_runtime/lib/libcudart.so.11.0"
    elf.library(runtime, flags=["-Wl,--build-id=0x0123456789abcdef"])
    cuda.distribution(kit, "nvidia-cuda-runtime-cu11", "11.8.89")
    box.profile(cuda_root=kit, libraries=["libnccl.so.2"], library_path=[box.root / "nccl"])
    other_platform = LOCK_WITH_COMPANIONS.split("\n", 1)[1].replace("x86_64", "aarch64")
    box.write("cuenv.lock", LOCK_WITH_COMPANIONS + other_platform)
    for build_id, codes in [("beef", set()), ("f00d", set()), ("dead", {"lock-drift"})]:
        elf.library(box.root / "nccl/libnccl.so.2", flags=[f"-Wl,--build-id=0x{build_id}"])
        assert box.report("lock", "--check").codes() == codes
    box.succeed("lock")
    kept = LOCK_WITH_COMPANIONS.split("companions]")[1]
    assert (box.project / "cuenv.lock").read_text().count(kept) == 1


def test_a_trust_record(box):
    box.write("cuenv.toml", "[profiles.p]\n")
    record = f"""version = 1
directory = "{box.project}"

[[files]]
name = "cuenv.toml"
path = "{box.project}/cuenv.toml"
content = "[profiles.p]\\u000a"
"""
    box.write(f"{box.home}/.local/share/cuenv/trust/{fnv1a_128(str(box.project))}.toml", record)
    assert "p is active" in box.succeed("hook", "bash", "--prompt").stderr
