"""The one image that every scenario runs: PostgreSQL and its clients, curl, Python, dlt, dbt, a tap and a target."""

import shlex
import tempfile
from pathlib import Path

from hack.cluster import images, kind, oci
from hack.cluster.layout import CHECKOUT, DEV

IMAGE = "localhost/gauntlet:1"
_PINS = [CHECKOUT / "hack/test-tools.txt", Path(__file__).with_name("requirements.txt")]
_PACKAGES = ["dbt-core", "dbt-postgres", "dlt[postgres]", "meltanolabs-target-postgres", "requests", "tap-jsonl"]
_COMMANDS = ["dbt", "tap-jsonl", "target-postgres"]
_DOCKERFILE = f"""
FROM python:{images.PYTHON_VERSION}-slim
RUN apt-get update && apt-get install --yes curl postgresql && ln -sf /usr/lib/postgresql/*/bin/* /usr/local/bin/
RUN ln -sf bash /bin/sh
COPY pins.txt /
"""


def load(name: str = IMAGE, *, with_packages: bool = True, app: dict[str, str] | None = None) -> None:
    """`app` has the files to put under /app. Loading a name again moves its tag."""
    pins = "".join(path.read_text() for path in _PINS)
    with tempfile.TemporaryDirectory() as work:
        images.write_programs(Path(work, "root/app"), app or {})
        if kind.is_in_use(DEV):
            Path(work, "pins.txt").write_text(pins)
            install = f"RUN pip install --constraint pins.txt {shlex.join(_PACKAGES)}" if with_packages else ""
            kind.load(name, _DOCKERFILE + install + ("\nCOPY root /" if app else ""), Path(work))
            return
        *_, postgres = images.conda_layers("postgres", ["postgresql"])
        *_, curl = images.conda_layers("curl", ["curl"])
        layers = [*images.python_layers(), postgres, curl]
        if with_packages:
            layers.append(images.packages_layer("gauntlet", _PACKAGES, _PINS))
        # The installed commands name the interpreter by its path outside the image.
        launcher = f'#!/bin/sh\nexec python /{images.SITE_PACKAGES}/bin/"${{0##*/}}" "$@"\n'
        images.write_programs(Path(work, "root"), {f"/usr/local/bin/{command}": launcher for command in _COMMANDS})
        layers.append(oci.Layer.pack(Path(work, "root"), Path(work, "layer")))
        oci.load(name, layers, {"Env": images.ENVIRONMENT})
