"""Where a cluster keeps its files. Names derive from the checkout's path, so that two checkouts never share one."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
HOME = CHECKOUT / ".cluster"
BIN = HOME / "bin"


@dataclass(frozen=True)
class Layout:
    name: str = "dev"

    @property
    def id(self) -> str:
        """Unique on this machine, and short enough to name a network interface."""
        return "ustudy-" + hashlib.sha256(f"{CHECKOUT}:{self.name}".encode()).hexdigest()[:8]

    @property
    def home(self) -> Path:
        return HOME if self == DEV else HOME / "named" / self.name

    @property
    def kubeconfig(self) -> Path:
        return self.home / "kubeconfig"

    @property
    def logs(self) -> Path:
        return self.home / "logs"

    @property
    def audit_log(self) -> Path:
        return self.logs / "audit.log"

    @property
    def installed(self) -> Path:
        """Digests of what `make reload` last put into the cluster."""
        return self.home / "installed"

    @property
    def state(self) -> Path:
        """Outside the checkout, because the path of a unix socket must fit in 108 bytes."""
        return Path("/var/tmp") / self.id

    @property
    def containerd_socket(self) -> Path:
        return self.state / "containerd.sock"


DEV = Layout()  # The cluster of `make cluster`.
