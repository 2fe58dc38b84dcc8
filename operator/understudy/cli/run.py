"""`understudy run`: the operator."""

import asyncio
import gc
import logging
import os

import click


@click.command()
def run() -> None:
    """Run the operator, in a cluster or on KUBECONFIG. Its settings are UNDERSTUDY_* variables."""
    # Kopf looks this up as it loads, and a pod's UID may have no passwd entry.
    os.environ.setdefault("USER", "understudy")
    gc.set_threshold(20_000)  # by default the collector takes most of the time in which a page of a list is decoded
    from kubernetes.aio.config import ConfigException
    from pydantic import ValidationError
    from pydantic_settings import SettingsError

    from understudy.api.settings import Settings
    from understudy.kube.errors import Forbidden
    from understudy.runtime.process import operate

    try:
        settings = Settings()
    except ValidationError as error:
        problems = (f"UNDERSTUDY_{'__'.join(map(str, e['loc'])).upper()}: {e['msg']}" for e in error.errors())
        raise click.ClickException("; ".join(problems)) from None
    except SettingsError as error:
        raise click.ClickException(f"{error}; lists and maps are written as JSON") from None
    # Libraries stay at WARNING: below it they log addresses, which may hold a password.
    logging.basicConfig(format="%(asctime)s %(levelname)s %(name)s: %(message)s", level=logging.WARNING)
    logging.getLogger("understudy").setLevel(settings.log_level)
    try:
        stopped_on_request = asyncio.run(operate(settings))
    except ConfigException as error:
        raise click.ClickException(f"no cluster to run against: {error} Set KUBECONFIG.") from None
    except Forbidden as error:
        raise click.ClickException(f"{error}. It runs as the chart's ServiceAccount, or impersonates it.") from None
    if not stopped_on_request:
        raise SystemExit(1)
