"""Each figure is a ratio of medians, from commands that hyperfine runs in turn, many times."""

import json
import os
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[1]
CUENV = SOURCE / "build/cuenv"


def stack(name: str) -> Path:
    script = SOURCE / "tests/support/stacks.py"
    return Path(subprocess.check_output([sys.executable, script, name], text=True).strip())


class Bench:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.project = root / "project"
        self.project.mkdir()
        (root / "home").mkdir()
        self.env = {"HOME": str(root / "home"), "PATH": "/usr/bin:/bin", "TMPDIR": str(root)}

    def run(self, command: str) -> "subprocess.CompletedProcess[str]":
        words = shlex.split(command)
        return subprocess.run(words, env=self.env, cwd=self.project, capture_output=True, text=True)

    def profile(self, text: str) -> None:
        (self.project / "cuenv.toml").write_text(text)

    def warm(self, command: str) -> None:
        for _ in range(3):
            time.sleep(0.05)
            result = self.run(command)
            if result.returncode != 0:
                raise SystemExit(f"{command}\n{result.stdout}{result.stderr}")

    def medians(self, commands: list[str], runs: int, rounds: int = 10) -> list[float]:
        for command in commands:
            self.warm(command)
        times: list[list[float]] = [[] for _ in commands]
        output = self.root / "times.json"
        for _ in range(rounds):
            self.run(
                f"hyperfine -N -r {runs} --export-json {output} {shlex.join(commands)}"
            ).check_returncode()
            for series, result in zip(
                times, json.loads(output.read_text())["results"], strict=True
            ):
                series += result["times"]
        return [statistics.median(series) for series in times]

    def file_calls(self, command: str, prefix: str = "") -> int:
        """Every call with a path or a descriptor, up to the exec of the command."""
        log = self.root / "calls"
        self.warm(f"{prefix} strace -o {log} -e trace=%file,%desc {command}")
        return log.read_text().split("\nexecve(")[0].count("\n")

    def print_file_calls(self, command: str) -> None:
        print(f"| its file-system calls | {self.file_calls(command)} | | |")
        script = (
            'mount --bind -o ro "$HOME" "$HOME" && mount -o remount,bind,ro "$HOME" && exec "$@"'
        )
        prefix = shlex.join(["unshare", "-rm", "sh", "-c", script, "-"])
        print(f"| the same with a read-only home | {self.file_calls(command, prefix)} | | |")

    def peak_megabytes(self, command: str) -> float:
        """The resident set at its largest, which counts the pages of mapped files too."""
        words = shlex.split(command)
        with subprocess.Popen(
            words, env=self.env, cwd=self.project, stdout=subprocess.DEVNULL
        ) as child:
            return os.wait4(child.pid, 0)[2].ru_maxrss * 1024 / 1e6


def row(work: str, seconds: float, peer: str, peer_seconds: float) -> None:
    print(
        f"| {work} | {seconds * 1e3:.2f} ms | {peer}, "
        f"{peer_seconds * 1e3:.2f} ms | {seconds / peer_seconds:.2f}× |"
    )


def launch(bench: Bench) -> None:
    (bench.root / "home/.conda").mkdir()
    (bench.root / "home/.conda/environments.txt").write_text(f"{stack('cuda118')}\n")
    bench.profile('[profiles.p]\ncuda = "11.8"\ncudnn = "8"\ngpu = "optional"\n')
    (bench.project / ".envrc").write_text(f"export LD_LIBRARY_PATH={stack('cuda118')}/lib\n")
    bench.run("direnv allow")
    ours = f"{CUENV} run -- true"
    base, warm = bench.medians(["env true", ours], 100)
    row("warm `run` of `true` on CUDA 11.8 and cuDNN 8", warm, "`env true`", base)
    bench.print_file_calls(ours)
    peers = {
        "the same with `--fresh`": f"{CUENV} run --fresh -- true",
        "`direnv exec`": "direnv exec . true",
        "`micromamba run`": f"{shutil.which('micromamba')} run -p {stack('cuda118')} true",
    }
    base, *others = bench.medians(["env true", *peers.values()], 5)
    for work, seconds in zip(peers, others, strict=True):
        row(work, seconds, "`env true`", base)

    bench.run(f"{CUENV} lock").check_returncode()
    base, warm = bench.medians(["env true", ours], 100)
    row("warm `run` with a lock", warm, "`env true`", base)
    bench.print_file_calls(ours)

    (bench.project / "cuenv.lock").unlink()
    bench.profile("[profiles.p]\n")
    bench.env["LD_LIBRARY_PATH"] = str(SOURCE / "build/tests")
    base, warm = bench.medians(["env true", ours], 100)
    row("warm `run` with no pin and a stand-in GPU's pass", warm, "`env true`", base)
    bench.print_file_calls(ours)


def check(bench: Bench) -> None:
    for name in ("torch-cu13", "torch-cu12", "conda-torch"):
        ours = f"{CUENV} check -- {stack(name)}/bin/python -c 'import torch'"
        base, warm = bench.medians(["env true", ours], 100)
        row(f"warm `check` of PyTorch ({name})", warm, "`env true`", base)
        bench.print_file_calls(ours)
        base, fresh = bench.medians(["env true", ours.replace(" -- ", " --fresh -- ")], 3)
        row("the same with `--fresh`", fresh, "`env true`", base)


def packages(bench: Bench) -> None:
    python = stack("vllm") / "bin/python"
    ours = f"{CUENV} check -- {python} -c 'from vllm import LLM'"
    base, warm = bench.medians(["env true", ours], 100)
    row("warm `check` of vLLM", warm, "`env true`", base)
    bench.print_file_calls(ours)
    fresh = ours.replace(" -- ", " --fresh -- ")
    base, seconds = bench.medians([f"{python} -c 'import torch'", fresh], 1)
    row("the same with `--fresh`", seconds, "`import torch`", base)
    peaks = [bench.peak_megabytes(command) for command in (fresh, f"{python} -c 'import torch'")]
    print(
        f"| its peak resident memory | {peaks[0]:.0f} MB | `import torch`, {peaks[1]:.0f} MB | "
        f"{peaks[0] / peaks[1]:.2f}× |"
    )


def imports(bench: Bench) -> None:
    for name, code in [("torch-cu13", "import torch"), ("vllm", "from vllm import LLM")]:
        # Python's own exit is no part of the imports, and takes a tenth as long again.
        (bench.project / "job.py").write_text(f"{code}\nimport os\nos._exit(0)\n")
        job = f"{stack(name)}/bin/python job.py"
        base, ours = bench.medians([job, f"{CUENV} check --imports -- {job}"], 1)
        row(f"`check --imports` of `{code}`", ours, "the import", base)


def symbols(bench: Bench) -> None:
    library = stack("conda-torch") / "lib/libtorch_cuda.so"
    ours = f"{CUENV} check --ambient --fresh -- {library}"
    count = len(json.loads(bench.run(ours.replace(" -- ", " --json -- ")).stdout)["libraries"])
    base, seconds = bench.medians([f"ldd -r {library}", ours], 5)
    row(f"`check --ambient --fresh libtorch_cuda.so`, {count} libraries", seconds, "`ldd -r`", base)
    heap = next(
        n for n in range(1, 256) if bench.run(f"prlimit --data={n << 20} {ours}").returncode == 0
    )
    print(f"| the least `ulimit -d` that it runs under | {heap} MB | | |")


def scaling(bench: Bench) -> None:
    def libraries(count: int) -> str:
        directory = bench.root / f"libraries-{count}"
        directory.mkdir()
        compile_to = ["gcc", "-xc", "-", "-o"]
        subprocess.run(
            [*compile_to, directory / "one", "-shared"], input=b"void f() {}", check=True
        )
        for index in range(count):
            shutil.copy(directory / "one", directory / f"lib{index}.so")
        flags = [
            "-Wl,--no-as-needed,-rpath,$ORIGIN",
            f"-L{directory}",
            *(f"-l{n}" for n in range(count)),
        ]
        subprocess.run([*compile_to, directory / "app", *flags], input=b"int main() {}", check=True)
        return f"{CUENV} check --fresh -- {directory}/app"

    def entries(count: int) -> str:
        directories = [bench.root / f"entries/{index}" for index in range(count)]
        for directory in directories:
            directory.mkdir(parents=True, exist_ok=True)
        path = ":".join(map(str, directories))
        return f"env LD_LIBRARY_PATH={path} {CUENV} check --fresh -- /bin/ls"

    def profiles(count: int) -> str:
        directory = bench.root / f"profiles-{count}"
        directory.mkdir()
        text = "".join(f'[profiles.p{index}]\nextends = "cuda124"\n' for index in range(count))
        (directory / "cuenv.toml").write_text(text)
        return f"env -C {directory} {CUENV} list"

    def locked_profiles(count: int) -> str:
        directory = bench.root / f"locked-{count}"
        directory.mkdir()
        pin = f'cuda_root = "{stack("cuda118")}"\ngpu = "off"\n'
        text = "".join(f"[profiles.p{index}]\n{pin}" for index in range(count))
        (directory / "cuenv.toml").write_text(text)
        return f"env -C {directory} {CUENV} lock"

    def script_imports(count: int) -> str:
        script = bench.root / f"imports-{count}.py"
        script.write_text("".join(f"import module{index}\n" for index in range(count)))
        return f"{CUENV} check --fresh -- /usr/bin/python3 {script}"

    for make, count in [
        (libraries, 300),
        (entries, 200),
        (profiles, 500),
        (locked_profiles, 5),
        (script_imports, 5000),
    ]:
        small, large = bench.medians([make(count), make(count * 10)], 3, 5)
        row(
            f"{count * 10} {make.__name__.replace('entries', 'path entries').replace('_', ' ')}",
            large,
            str(count),
            small,
        )


def prompt(bench: Bench) -> None:
    bench.profile(f'[profiles.p]\npython = "{stack("torch-cu12")}"\n')
    bench.run(f"{CUENV} allow")
    loop = (
        f'eval "$({CUENV} hook bash)"; _cuenv_hook; test -n '
        f'"$CUENV_PROFILE" && for i in {{1..500}}; do %s; done'
    )
    empty, base, ours = bench.medians(
        [shlex.join(["bash", "-c", loop % body]) for body in (":", "env true", "_cuenv_hook")], 1
    )
    row(
        "a bash prompt with nothing changed",
        (ours - empty) / 500,
        "`env true`",
        (base - empty) / 500,
    )


def strict(bench: Bench) -> None:
    job = f"--gpu off -- {stack('torch-cu12')}/bin/python -c 'import torch'"
    base, guarded = bench.medians(
        [f"{CUENV} run --isolation {mode} {job}" for mode in ("path", "strict")], 1, 25
    )
    row("`import torch` under strict isolation", guarded, "without", base)


def repairs(bench: Bench) -> None:
    """Each round breaks a copy of the environment, which shares its files with the original."""
    original = stack("torch-cu12")
    uv = f"{Path(sys.executable).with_name('uv')} pip install -q"
    bench.env = {**os.environ, **bench.env, "UV_CACHE_DIR": str(original.parent / ".uv")}
    bench.env["PATH"] += f":{Path(sys.executable).parent}"
    with tempfile.TemporaryDirectory(dir=original.parent) as directory:
        subprocess.run(["cp", "-al", original, directory], check=True)
        prefix = Path(directory, original.name)
        bench.env["VIRTUAL_ENV"] = str(prefix)
        [library] = prefix.glob("lib/*/site-packages/torch/lib/libc10.so")
        commands = [
            f"{CUENV} fix --yes",
            f"{CUENV} fix --undo --yes",
            f"{uv} --force-reinstall --no-deps torch==2.5.1",
        ]
        times: list[list[float]] = [[] for _ in commands]
        for _ in range(5):
            library.unlink()
            for series, command in zip(times, commands, strict=True):
                start = time.perf_counter()
                bench.run(command).check_returncode()
                series.append(time.perf_counter() - start)
    fix, undo, installer = map(statistics.median, times)
    row("`fix` that fetches and installs PyTorch 2.5 again", fix, "uv alone", installer)
    row("its undo", undo, "uv alone", installer)


def main() -> None:
    parts: list[Callable[[Bench], None]] = [
        launch,
        check,
        packages,
        imports,
        symbols,
        scaling,
        prompt,
        strict,
        repairs,
    ]
    print(
        f"{os.cpu_count()} cores, Linux {os.uname().release}\n\n| "
        "work | cuenv | peer | ratio |\n|---|---|---|---|"
    )
    for part in parts:
        if part.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            with tempfile.TemporaryDirectory() as root:
                part(Bench(Path(root)))


if __name__ == "__main__":
    main()
