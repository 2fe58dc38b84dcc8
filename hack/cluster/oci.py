"""Builds OCI images from folders and hands them to containerd, with no registry and no builder."""

import hashlib
import json
import os
import platform
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hack.cluster.commands import run
from hack.cluster.layout import DEV, Layout

MEDIA_TYPE = "application/vnd.oci.image."
ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}


@dataclass(frozen=True)
class Layer:
    """An uncompressed tar, alone in its folder and named by its digest, so that it is hashed only once."""

    path: Path

    @classmethod
    def cached(cls, folder: Path) -> "Layer | None":
        return next(map(cls, folder.glob("[0-9a-f]" * 64)), None)

    @classmethod
    def pack(cls, source: Path, folder: Path, *, at: str = ".", without: Sequence[str] = ()) -> "Layer":
        folder.mkdir(parents=True, exist_ok=True)
        partial = folder / "partial"
        options = ["--owner=0", "--group=0", "--mode=a+rX", "--anchored", *(f"--exclude=./{path}" for path in without)]
        run("tar", "--create", "--file", partial, *options, f"--transform=s,^\\.,{at},S", "--directory", source, ".")
        with partial.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
        return cls(partial.rename(folder / digest))


def load(name: str, layers: Sequence[Layer], config: dict[str, Any]) -> None:
    """Layers that containerd already has are left out of the archive, which is what makes a reload quick."""
    present = ctr("content", "list", "--quiet")
    with tempfile.TemporaryDirectory() as work:
        blobs = Path(work, "blobs/sha256")
        blobs.mkdir(parents=True)

        def store(kind: str, document: dict[str, Any]) -> dict[str, Any]:
            content = json.dumps(document).encode()
            path = blobs / hashlib.sha256(content).hexdigest()
            path.write_bytes(content)
            return _descriptor(f"{kind}.v1+json", path)

        for layer in layers:
            if layer.path.name not in present:
                (blobs / layer.path.name).symlink_to(layer.path)
        tars = [_descriptor("layer.v1.tar", layer.path) for layer in layers]
        image = {
            "architecture": ARCHITECTURES[platform.machine()],
            "os": "linux",
            "config": config,
            "rootfs": {"type": "layers", "diff_ids": [tar["digest"] for tar in tars]},
        }
        manifest = store("manifest", {"schemaVersion": 2, "config": store("config", image), "layers": tars})
        manifest["annotations"] = {"io.containerd.image.name": name}
        Path(work, "index.json").write_text(json.dumps({"schemaVersion": 2, "manifests": [manifest]}))
        Path(work, "oci-layout").write_text(json.dumps({"imageLayoutVersion": "1.0.0"}))
        archive = Path(work, "image.tar")
        run("tar", "--create", "--dereference", "--file", archive, "-C", work, "oci-layout", "index.json", "blobs")
        # The name with a digest is the one that a pull would add. Pods report it as imageID, and can be pinned to it.
        ctr("images", "import", "--digests", "--base-name", name.rpartition(":")[0], os.fspath(archive))


def copy(name: str, to: Layout, new_name: str) -> None:
    """From the development cluster's node to another's."""
    with tempfile.NamedTemporaryFile() as archive:
        ctr("images", "export", archive.name, name)
        ctr("images", "import", archive.name, layout=to)
    if new_name != name:
        ctr("images", "tag", name, new_name, layout=to)


def ctr(*words: str, layout: Layout = DEV) -> str:
    return run("ctr", "--address", layout.containerd_socket, "--namespace", "k8s.io", *words)


def _descriptor(kind: str, blob: Path) -> dict[str, Any]:
    return {"mediaType": MEDIA_TYPE + kind, "digest": f"sha256:{blob.name}", "size": blob.stat().st_size}
