"""Small wheels with the hashes that real ones have in their RECORD."""

import base64
import hashlib
import zipfile


def record_row(name, content):
    digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
    quoted = f'"{name}"' if "," in str(name) else name
    return f"{quoted},sha256={digest},{len(content)}\n"


def make_wheel(folder, name, version, files, requires=(), tag="py3-none-any"):
    """`files` maps each path below site-packages to its text."""
    stem = f"{name.replace('-', '_')}-{version}"
    record = f"{stem}.dist-info"
    fields = [f"Name: {name}", f"Version: {version}", *(f"Requires-Dist: {r}" for r in requires)]
    texts = {
        **files,
        f"{record}/METADATA": "\n".join(["Metadata-Version: 2.1", *fields, ""]),
        f"{record}/WHEEL": f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n",
    }
    rows = "".join(record_row(path, text.encode()) for path, text in texts.items())
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"{stem}-{tag}.whl"
    with zipfile.ZipFile(path, "w") as wheel:
        for member, text in {**texts, f"{record}/RECORD": f"{rows}{record}/RECORD,,\n"}.items():
            wheel.writestr(member, text)
    return path
