"""Random arrangements of tiny libraries, to hold the loader's model against the real loader."""

import os
import random
import shutil
import struct
import subprocess
from pathlib import Path

LAYOUTS = int(os.environ.get("CUENV_LAYOUTS", 50))
BATCH = 50
PLAIN_NAMES = [f"lib{letter}.so.1" for letter in "abcdef"]
CUDA_NAMES = ["libcurand.so.10", "libb.so.1", "libcufft.so.10", "libnccl.so.2", "libcusparse.so.11"]
CUDA_NAMES += ["libcudart.so.11.0"]
DIRECTORIES = ["d0", "d1", "d 2", "d3/deep", "bin"]
DT_AUDIT, DT_RUNPATH = 0x6FFFFEFC, 29

MAIN = r"""
#define _GNU_SOURCE
#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
static int show(struct dl_phdr_info* info, size_t size, void* data) {
  char* path = realpath(info->dlpi_name, 0);
  return path && puts(path) < 0;
}
static int find(struct dl_phdr_info* info, size_t size, void* data) {
  const char** name = data;
  const char* slash = strrchr(info->dlpi_name, '/');
  if (strcmp(slash ? slash + 1 : info->dlpi_name, *name)) return 0;
  *name = info->dlpi_name;
  return 1;
}
int main(int argc, char** argv) {
  int at = argc % 3 == 1 ? 1 : 2; /* a #! line adds the script's name */
  for (; at < argc; at += 3) {
    void* (*opener)(const char*, int) = dlopen;
    const char* caller = argv[at];
    if (*caller && dl_iterate_phdr(find, &caller))
      opener = dlsym(dlopen(caller, RTLD_LAZY | RTLD_NOLOAD), "open_from_here");
    int mode = strchr(argv[at + 2], 'n') ? RTLD_NOW : RTLD_LAZY;
    if (!opener(argv[at + 1], mode | (strchr(argv[at + 2], 'g') ? RTLD_GLOBAL : 0)))
      return fprintf(stderr, "%s\n", dlerror()), 1;
  }
  return dl_iterate_phdr(show, 0);
}
"""


class Kit:
    """Objects that are compiled once, so that a layout needs only the linker."""

    def __init__(self, root, names, prefix="", loader=None, sysroot=None):
        self.root, self.names, self.prefix = root, names, prefix
        self.sysroot, self.is_foreign = sysroot, bool(loader)
        root.mkdir()
        self.compile("main", MAIN)
        opener = "void* open_from_here(char* n, int m) { void* dlopen(); return dlopen(n, m); }"
        self.compile("opener", opener)
        for i, name in enumerate(names):
            self.compile(f"function{i}", f"void f{i}(void) {{}}")
            self.compile(f"variable{i}", f"int v{i} = 1;")
            start = "__attribute__((constructor)) static void start(void)"
            self.compile(f"call{i}", f"void f{i}(void); {start} {{ f{i}(); }}")
            self.compile(f"read{i}", f"extern int v{i}; {start} {{ volatile int v = v{i}; }}")
            for version in ("V1", "V2"):
                (root / f"{version}-{i}").write_text(f"{version} {{ global: f{i}; v{i}; }};")
            for version in ("", "V1"):
                script = [f"--version-script={root}/V1-{i}"] if version else []
                inputs = self.objects(f"function{i}", f"variable{i}")
                self.link(root / f"face{version}{i}", "-shared", "-soname", name, *script, *inputs)
        self.start_files = [self.file(name) for name in ("Scrt1.o", "crti.o", "crtn.o")]
        self.libc = self.file("libc.so.6")
        if sysroot:  # before 2.34, dlopen and a part of the start-up code are not in libc itself
            self.start_files += [self.file("libdl.so.2"), self.file("libc_nonshared.a")]
        self.loader = loader or self.loader_with_local_cache()

    def compile(self, name, source):
        command = [f"{self.prefix}gcc", "-w", "-fPIC", "-c", "-xc", "-", "-o", f"{name}.o"]
        subprocess.run(command, input=source, text=True, check=True, cwd=self.root)

    def file(self, name):
        if self.sysroot:
            return next(self.sysroot.glob(f"**/lib64/{name}"))
        command = [f"{self.prefix}gcc", f"-print-file-name={name}"]
        return Path(subprocess.check_output(command, text=True).strip()).resolve()

    def objects(self, *names):
        return [self.root / f"{name}.o" for name in names]

    def link(self, output, *arguments):
        output.parent.mkdir(parents=True, exist_ok=True)
        command = [f"{self.prefix}ld", "--build-id", "-o", output, *arguments]
        subprocess.run(command, check=True)

    def loader_with_local_cache(self):
        """The system's ld.so, reading its cache from the working directory in place of /etc."""
        original = next(Path("/").glob("lib*/ld-linux-[xa]*.so.?"))
        copy = self.root / original.name
        copy.write_bytes(original.read_bytes().replace(b"/etc/ld.so.cache", b"./ca/ld.so.cache"))
        copy.chmod(0o755)
        return copy


class Layout:
    def __init__(self, kit, root, seed):
        self.kit, self.root, self.random = kit, root, random.Random(seed)
        self.count = self.random.randint(2, len(kit.names))
        # Half of the layouts are built to load, or most would stop at their first fault.
        self.mishap = self.random.choice([0, 0.03, 0.12])
        for directory in [*DIRECTORIES, "ca"]:
            (root / directory).mkdir(parents=True, exist_ok=True)
        for index in range(self.count):
            self.place_copies(index)
        self.command = self.make_program()
        self.variables = self.make_variables()
        self.make_cache()
        self.opens = [word for _ in range(self.random.randint(0, 3)) for word in self.make_open()]

    def chance(self, probability):
        return self.random.random() < probability

    def some(self, items, least, most):
        items = list(items)
        return self.random.sample(items, min(len(items), self.random.randint(least, most)))

    def search_path(self, origin):
        """Directories spelt in the many ways that the loader takes, as seen from `origin`."""
        elements = []
        for directory in self.some([*DIRECTORIES, "", "absent"], 1, 4):
            absolute = self.root / directory
            relative = os.path.relpath(absolute, origin)
            spellings = [absolute, f"{absolute}/", f"$ORIGIN/{relative}", f"${{ORIGIN}}/{relative}"]
            element = str(self.random.choice([*spellings, directory]))
            token = self.random.choice(["$LIB", "${LIB}", "$PLATFORM", "${PLATFORM}", "$LIBRARY"])
            elements.append(f"{element or '.'}/{token}" if self.chance(0.12) else element)
        return ":".join(elements)

    def link(self, path, dependencies, *arguments):
        kit, flags = self.kit, [f"--hash-style={self.random.choice(['gnu', 'sysv', 'both'])}"]
        for index in dependencies:
            flags += kit.objects(*self.some([f"call{index}", f"read{index}"], 0, 2))
            # A library may rely on what others bring in.
            if "-pie" in arguments or not self.chance(self.mishap + 0.02):
                flags.append(kit.root / f"face{self.random.choice(['', 'V1'])}{index}")
        kind = self.random.choice(["none", "rpath", "rpath", "runpath", "runpath", "both"])
        if kind != "none":
            tags = "--enable-new-dtags" if kind == "runpath" else "--disable-new-dtags"
            flags += [tags, f"-rpath={self.search_path(path.parent)}"]
        if kind == "both":
            flags.append(f"--audit={self.search_path(path.parent) or '.'}")
        flags += ["-znow"] * self.chance(0.3) + ["-znodefaultlib"] * self.chance(0.05)
        kit.link(path, "--unresolved-symbols=ignore-all", *arguments, *flags)
        content = path.read_bytes().replace(
            struct.pack("<q", DT_AUDIT), struct.pack("<q", DT_RUNPATH)
        )
        if self.chance(0.15):  # no section headers
            content = content[:40] + bytes(8) + content[48:60] + bytes(4) + content[64:]
        path.write_bytes(content)

    def make_library(self, path, index):
        kit = self.kit
        own = [
            name
            for name in (f"function{index}", f"variable{index}")
            if not self.chance(self.mishap)
        ]
        version = "V2" if self.chance(self.mishap) else self.random.choice(["V1"] * 5 + [""])
        soname = self.random.choice(kit.names) if self.chance(self.mishap) else kit.names[index]
        others = range(self.count) if self.chance(0.1) else range(index + 1, self.count)
        self.link(
            path,
            self.some([other for other in others if other != index], 0, 3),
            "-shared",
            *kit.objects("opener", *own),
            *["-soname", soname] * (not self.chance(0.1)),
            *[f"--version-script={kit.root}/{version}-{index}"] * bool(version),
            *[kit.libc] * self.chance(0.9),
        )

    def place_copies(self, index):
        below = ["glibc-hwcaps/x86-64-v2", "glibc-hwcaps/x86-64-v3", "glibc-hwcaps/x86-64-v9"]
        below += ["tls", "x86_64", "haswell", "aarch64", "lib64", "lib/x86_64-linux-gnu", "lib"]
        made = []
        for directory in self.some([*DIRECTORIES, ""], 3, 6):
            place = self.root / directory / (self.random.choice(below) if self.chance(0.2) else "")
            path = place / self.kit.names[index]
            place.mkdir(parents=True, exist_ok=True)
            if os.path.lexists(path):
                continue
            if made and self.chance(0.2):
                self.random.choice([os.symlink, os.link])(self.random.choice(made), path)
            elif self.chance(0.04):
                path.symlink_to(self.random.choice(["gone", path.name, self.kit.names[0]]))
            else:
                self.make_library(path, index)
                made += [path] * self.leave_or_spoil(path)

    def leave_or_spoil(self, path):
        content = path.read_bytes()
        if self.chance(0.08):  # another class or machine: passed over
            path.write_bytes(
                self.random.choice(
                    [content[:4] + b"\1" + content[5:], content[:18] + b"\x15" + content[19:]]
                )
            )
        elif self.chance(self.mishap / 2):
            path.write_bytes(self.random.choice([b"", b"liba.so.1.2", content[:40], content[:900]]))
        else:
            return True
        return False

    def make_program(self):
        kit, path = self.kit, self.root / "bin/app"
        start = ["-pie", "--dynamic-linker", kit.loader, *kit.start_files, *kit.objects("main")]
        self.link(path, self.some(range(self.count), 1, 3), *start, kit.libc)
        if self.chance(0.25):
            (self.root / "d3/app").symlink_to(path)
            path = self.root / "d3/app"
        self.program = path
        if kit.prefix or not self.chance(0.15):
            return path
        script = self.root / "d1/script"
        script.write_text(f"#!{path}\n")
        script.chmod(0o755)
        return script

    def make_variables(self):
        variables = {}
        if self.chance(0.75):
            path = self.search_path(self.root / "bin")
            variables["LD_LIBRARY_PATH"] = path.replace(":", ";", self.chance(0.2))
        if self.kit.is_foreign:  # a foreign libc is in no default directory
            path = variables.get("LD_LIBRARY_PATH")
            variables["LD_LIBRARY_PATH"] = (f"{path}:" if path else "") + str(self.kit.libc.parent)
        if self.chance(0.2):
            names = [self.name_or_path() for _ in range(self.random.randint(1, 2))]
            variables["LD_PRELOAD"] = self.random.choice(" :").join(names)
        return variables

    def make_cache(self):
        if self.kit.is_foreign or self.chance(0.3):
            return
        cached = self.root / "cached"
        cached.mkdir()
        form = self.random.choice(["new", "new", "compat"])
        variants = ["glibc-hwcaps/x86-64-v2", "glibc-hwcaps/x86-64-v9", "tls"] * (form == "new")
        # ldconfig is given sound files alone, since it has opinions of its own about the others.
        for index in self.some(range(self.count), 1, 6):
            for below in self.some(["", *variants], 1, 2):
                self.make_library(cached / below / self.kit.names[index], index)
        command = ["/sbin/ldconfig", "-X", "-c", form, "-C", "ca/ld.so.cache", "-f", "/dev/null"]
        subprocess.run([*command, cached], cwd=self.root, check=True, capture_output=True)
        if self.chance(0.15):  # a stale cache
            shutil.rmtree(cached)

    def make_toolchain(self, root):
        """For CUDA_NAMES: a toolkit with the runtime and most of the others."""
        for index, name in enumerate(self.kit.names):
            if "cudart" in name or (name.startswith("libcu") and self.chance(0.85)):
                self.make_library(root / "lib64" / name, index)

    def name_or_path(self):
        name = self.kit.names[self.random.randrange(self.count)]
        if not self.chance(0.3):
            return name
        return self.random.choice([f"{self.root}/d0", "d1", "$ORIGIN/../d1"]) + "/" + name

    def make_open(self):
        caller = self.random.choice(["", *self.kit.names[: self.count]])
        return caller, self.name_or_path(), self.random.choice(["n", "l", "ng", "lg"])
