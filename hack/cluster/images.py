"""The native cluster's images. Each adds to the one before: busybox, Python, the dependencies, Understudy."""

import hashlib
import importlib.metadata
import re
import shutil
import sys
import tempfile
import tomllib
from collections.abc import Callable, Sequence
from pathlib import Path

from hack.cluster import oci, programs
from hack.cluster.commands import run, say
from hack.cluster.layout import CHECKOUT, HOME
from hack.cluster.oci import Layer

PAUSE = "localhost/pause:1"
BUSYBOX = "localhost/busybox:1"
PYTHON = "localhost/python:1"
OPERATOR = "localhost/understudy:dev"

PYTHON_VERSION = "3.13"
PYTHON_PREFIX = HOME / "programs" / "python"
INTERPRETER = PYTHON_PREFIX / "bin" / "python"
SITE_PACKAGES = f"usr/local/lib/python{PYTHON_VERSION}/site-packages"
LAYERS = HOME / "layers"
ENVIRONMENT = ["PATH=/usr/local/bin:/usr/bin:/bin", "LANG=C.UTF-8", "PYTHONUNBUFFERED=1"]
UNUSED = ("include", "conda-meta", "share/man", "share/terminfo", "lib/*.a", "lib/lib*san.so*", "*-conda-linux-*")
GLIBC = ("libc.so.6", "libm.so.6", "libdl.so.2", "libpthread.so.0", "librt.so.1", "libutil.so.1", "libresolv.so.2")


def load_basics() -> None:
    pause = ["sh", "-c", "trap exit TERM INT; sleep 2147483647 & wait"]
    oci.load(PAUSE, [_busybox()], {"Env": ENVIRONMENT, "Cmd": pause, "User": "65535:65535"})
    load_busybox(BUSYBOX, {})
    oci.load(PYTHON, python_layers(), {"Env": ENVIRONMENT, "Cmd": ["python"]})


def load_busybox(name: str, files: dict[str, str]) -> None:
    """Busybox with executable `files` added, by absolute path. Loading a name again moves its tag."""
    with tempfile.TemporaryDirectory() as work:
        write_programs(Path(work, "root"), files)
        extra = [Layer.pack(Path(work, "root"), Path(work, "layer"))] if files else []
        oci.load(name, [_busybox(), *extra], {"Env": ENVIRONMENT, "Cmd": ["sh"]})


def load_operator(package: Path) -> None:
    project = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]
    wanted = [*project["dependencies"], *project["optional-dependencies"]["model"]]
    base = [*python_layers(), packages_layer("dependencies", wanted)]
    with tempfile.TemporaryDirectory() as work:
        root = Path(work, "root")
        shutil.copytree(package, root / SITE_PACKAGES / "understudy")
        _compile(root / SITE_PACKAGES)
        installed = importlib.metadata.distribution("understudy")
        metadata = root / SITE_PACKAGES / f"understudy-{installed.version}.dist-info"
        metadata.mkdir()
        (metadata / "METADATA").write_text(installed.read_text("METADATA") or "")
        entry = installed.entry_points["understudy"]
        launcher = (
            f"#!/usr/local/bin/python\nfrom {entry.module} import {entry.attr}\nraise SystemExit({entry.attr}())\n"
        )
        write_programs(root, {"/usr/local/bin/understudy": launcher})
        # Kopf looks up the user's name, and an arbitrary UID has none.
        config = {"Env": [*ENVIRONMENT, "USER=understudy"], "Entrypoint": ["understudy"], "User": "65532:65532"}
        oci.load(OPERATOR, [*base, Layer.pack(root, Path(work, "layer"))], {**config, "Cmd": ["run"]})


def python_layers() -> list[Layer]:
    return conda_layers("python", [f"python {PYTHON_VERSION}.*", "libstdcxx"])


def conda_layers(name: str, specs: list[str]) -> list[Layer]:
    """Busybox, the C library, and conda-forge packages under /usr/local."""
    prefix, folder = HOME / "programs" / name, _cache_folder(name, specs)
    programs.conda_environment(prefix, specs, runs_at="/usr/local")
    if not (layer := Layer.cached(folder)):
        if prefix == PYTHON_PREFIX:
            _compile(prefix / "lib" / f"python{PYTHON_VERSION}")
        layer = Layer.pack(prefix, folder, at="usr/local", without=UNUSED)
    return [_busybox(), _cached_layer(LAYERS / "glibc", _fill_glibc), layer]


def packages_layer(name: str, requirements: list[str], pins: Sequence[Path] = (CHECKOUT / "constraints.txt",)) -> Layer:
    """Packages from PyPI, to lay over `python_layers`."""

    def fill(root: Path) -> None:
        say(f"Building the image layer of {name}")
        target = ["--python", str(INTERPRETER), "--target", str(root / SITE_PACKAGES)]
        constraints = [f"--constraints={path}" for path in pins]
        run(sys.executable, "-m", "uv", "pip", "install", *target, *constraints, *requirements)
        _compile(root / SITE_PACKAGES)

    return _cached_layer(_cache_folder(name, [PYTHON_VERSION, *map(Path.read_text, pins), *requirements]), fill)


def write_programs(root: Path, files: dict[str, str]) -> None:
    for name, content in files.items():
        path = root / name.lstrip("/")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content)
        path.chmod(0o755)


def _cache_folder(name: str, inputs: list[str]) -> Path:
    """Also removes what was built from other inputs."""
    folder = LAYERS / name / hashlib.sha256(str(inputs).encode()).hexdigest()[:12]
    if folder.parent.exists() and not folder.exists():
        shutil.rmtree(folder.parent)
    return folder


def _cached_layer(folder: Path, fill: Callable[[Path], None]) -> Layer:
    if layer := Layer.cached(folder):
        return layer
    with tempfile.TemporaryDirectory(dir=HOME) as root:
        fill(Path(root))
        return Layer.pack(Path(root), folder)


def _busybox() -> Layer:
    def fill(root: Path) -> None:
        busybox = next(programs.unpack_from_debian("busybox-static").glob("**/bin/busybox"))
        for folder in ("bin", "etc", "tmp", "usr/bin"):
            (root / folder).mkdir(parents=True)
        (root / "tmp").chmod(0o1777)
        (root / "etc/passwd").write_text("root:x:0:0::/:/bin/sh\nnobody:x:65534:65534::/:/bin/false\n")
        (root / "etc/group").write_text("root:x:0:\nnobody:x:65534:\n")
        (root / "usr/bin/env").symlink_to("/bin/busybox")
        shutil.copy(busybox, root / "bin")
        for applet in set(run(busybox, "--list").split()) - {"busybox"}:
            (root / "bin" / applet).symlink_to("busybox")

    return _cached_layer(LAYERS / "busybox", fill)


def _fill_glibc(root: Path) -> None:
    """conda-forge's builds bring every library but the C library, so the image borrows the host's."""
    linked = [Path(path) for path in re.findall(r"(/\S+) \(0x", run("ldd", "/bin/sh"))]
    libc = next(path for path in linked if path.name == "libc.so.6")
    for library in (*linked, *map(libc.with_name, GLIBC)):
        copy = root / library.relative_to("/")
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(library, copy)


def _compile(folder: Path) -> None:
    """A read-only container cannot keep bytecode, and would compile every module at every start."""
    run(INTERPRETER, "-m", "compileall", "-q", "-j0", "-x", "/(test|idlelib|tkinter|turtledemo)/", folder)
