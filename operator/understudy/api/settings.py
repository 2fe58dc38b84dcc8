"""What the administrator sets. The chart passes each value as UNDERSTUDY_<NAME>, nested ones as JSON or with `__`."""

from fnmatch import fnmatchcase
from typing import Literal

from pydantic import Field, SecretStr
from pydantic_settings import BaseSettings, SettingsConfigDict

from understudy.api.base import Model

# Each is a module of notify/receivers. `make generate` copies the list to the chart's schema.
ReceiverType = Literal["webhook", "slack", "alertmanager"]


class Scratch(Model):
    namespace: str = "understudy-scratch"
    assume_isolated: bool = False
    cluster_domain: str = "cluster.local"


class ModelEndpoint(Model):
    provider: Literal["openai", "anthropic"] = "openai"
    name: str
    base_url: str | None = None
    api_key: SecretStr | None = None
    timeout_seconds: float = Field(120, gt=0)


class Receiver(Model):
    type: ReceiverType
    url: SecretStr
    signing_key: SecretStr | None = None
    default: bool = False  # hears of workloads whose policy names no receiver, and of the doctor's findings
    fallback: bool = False  # also hears the third and later nudges


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="UNDERSTUDY_", env_nested_delimiter="__", hide_input_in_errors=True)

    namespace: str = "understudy-system"
    watch_namespaces: list[str] = []  # none: all
    exclude_namespaces: list[str] = []  # names or globs
    operations_enabled: bool = True
    scratch: Scratch = Field(default_factory=Scratch)
    model: ModelEndpoint | None = None
    receivers: dict[str, Receiver] = {}
    cluster_name: str = ""  # tells this cluster from others that notify the same receivers
    max_recoveries: int = Field(10, ge=1)
    max_open_incidents: int = Field(5000, ge=1)
    lease_name: str = "understudy"
    lease_seconds: int = Field(15, ge=3)  # how long a follower waits for a leader that has gone silent
    watch_seconds: int = Field(40, ge=1)  # how long a watch runs; one that stalls is replaced soon after
    host: str = "127.0.0.1"  # where metrics and probes are served
    port: int = 8080
    log_level: Literal["DEBUG", "INFO", "WARNING", "ERROR"] = "INFO"

    # Known only inside a cluster. The isolation canary runs this image and calls this pod.
    image: str | None = None
    image_pull_secrets: list[str] = []
    pod_ip: str | None = None

    def reads(self, namespace: str) -> bool:
        """Cluster-wide policies are in the operator's own namespace, whether or not that is watched."""
        return namespace == self.namespace or self.watches(namespace)

    def watches(self, namespace: str) -> bool:
        if self.watch_namespaces and namespace not in self.watch_namespaces:
            return False
        return not any(fnmatchcase(namespace, pattern) for pattern in self.exclude_namespaces)
