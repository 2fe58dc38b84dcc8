"""Fetches the programs that the cluster, the demo and the tests need, from conda-forge and the system's packages."""

import asyncio
import shutil
import tempfile
from pathlib import Path

from hack.cluster.commands import SetupError, run, say
from hack.cluster.layout import BIN, HOME

KUBERNETES = "1.34.*"
CLIENTS = [f"kubernetes-client {KUBERNETES}", "kubernetes-helm 4.*", "kustomize"]
SERVERS = [f"kubernetes-server {KUBERNETES}", f"kubernetes-node {KUBERNETES}", "etcd"]
CNI_PLUGINS = Path("/usr/lib/cni")
DEBIAN_PACKAGE_OF = {
    "containerd": "containerd",
    "ctr": "containerd",
    "crun": "crun",
    str(CNI_PLUGINS / "ptp"): "containernetworking-plugins",
    "dnsmasq": "dnsmasq-base",
    "ip": "iproute2",
    "nft": "nftables",
    "openssl": "openssl",
    "unshare": "util-linux",
}


def conda_environment(prefix: Path, specs: list[str], runs_at: str | None = None) -> None:
    """Installs `specs` under `prefix`, once. `runs_at` is where the folder will be inside an image."""
    stamp = prefix / "conda-meta" / "requested"
    if stamp.exists() and stamp.read_text() == str(specs):
        return
    import rattler

    async def install() -> None:
        records = await rattler.solve(["conda-forge"], specs, virtual_packages=rattler.VirtualPackage.detect())
        await rattler.install(records, prefix, show_progress=False, alternative_target_prefix=runs_at)

    say(f"Fetching {', '.join(spec.split()[0] for spec in specs)} from conda-forge")
    asyncio.run(install())
    stamp.write_text(str(specs))


def install_from_conda(group: str, specs: list[str]) -> None:
    prefix = HOME / "programs" / group
    conda_environment(prefix, specs)
    _link_into_bin(prefix / "bin")


def install_node_packages() -> None:
    missing = sorted({package for program, package in DEBIAN_PACKAGE_OF.items() if not shutil.which(program)})
    if missing:
        say(f"Installing {', '.join(missing)}")
        _apt("install", "--no-install-recommends", *missing)


def unpack_from_debian(*packages: str) -> Path:
    """Unpacks packages without installing them, so that no service starts and nothing on the system is replaced."""
    root = HOME / "programs" / packages[0]
    if not root.exists():
        say(f"Fetching {', '.join(packages)}")
        root.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=root.parent) as work:
            _apt("download", *packages, folder=work)
            for archive in Path(work).glob("*.deb"):
                run("dpkg-deb", "--extract", archive, f"{work}/root")
            Path(work, "root").rename(root)
    return root


def install_clients() -> None:
    install_from_conda("clients", CLIENTS)


def install_for_tests() -> None:
    """Prometheus, promtool and Alertmanager for the tests of metrics and receivers, and jq for the manual's."""
    install_from_conda("jq", ["jq"])
    if shutil.which("apt-get"):
        root = unpack_from_debian("prometheus", "prometheus-alertmanager")
        _link_into_bin(root / "usr/bin")
        templates = "usr/share/prometheus/alertmanager"  # Debian's build does not start unless they are just there.
        try:
            if not Path("/", templates).exists():
                shutil.copytree(root / templates, Path("/", templates))
        except PermissionError:
            say(f"Alertmanager's tests need: sudo install -D -m 644 -t /{templates} {root / templates}/*.tmpl")
    else:
        say("No apt-get here: put prometheus, promtool and prometheus-alertmanager on PATH for their tests")


def _apt(verb: str, *words: str, folder: str = "/") -> None:
    if not shutil.which("apt-get"):
        raise SetupError("Without Docker the cluster needs Debian or Ubuntu. Install Docker, and try again.")
    command = ["env", "--chdir", folder, "DEBIAN_FRONTEND=noninteractive", "apt-get", "--yes", verb, *words]
    try:
        run(*command)
    except SetupError:  # The package lists are often missing or old.
        run("apt-get", "update")
        run(*command)


def _link_into_bin(folder: Path) -> None:
    BIN.mkdir(parents=True, exist_ok=True)
    for program in folder.iterdir():
        link = BIN / program.name
        if link.resolve() != program.resolve():
            link.unlink(missing_ok=True)
            link.symlink_to(".." / program.relative_to(HOME))
