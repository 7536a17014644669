"""`adverso serve`: fill the queues, then serve the review pages, the hooks and the scoring API."""

import os
import socket
import ssl
from collections.abc import Callable, Sequence
from contextlib import nullcontext, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import uvicorn
from fastapi import FastAPI

from adverso.errors import AdversoError
from adverso.outputs import PathLike
from adverso.progress import log
from adverso.service.access.site import Site
from adverso.service.access.terminal import require_account
from adverso.service.app import create_app
from adverso.service.machines.config import read_config
from adverso.service.machines.start import described, has_callers, rare_collections, warm_up
from adverso.service.place import open_database
from adverso.service.queues.fill import fill_queues, holds_screen
from adverso.service.queues.hospital import require_same_hospital
from adverso.service.workbench import Workbench
from adverso.sources.ingest import open_data


def serve(
    runs: PathLike | Sequence[PathLike],
    data: PathLike | None = None,
    *,
    port: int = 8000,
    host: str = "127.0.0.1",
    database: PathLike | None = None,
    reviewers: int | None = None,
    sample: int = 0,
    certificate: Path | None = None,
    key: Path | None = None,
    public_url: str | None = None,
    proxy: str | None = None,
    config: PathLike | None = None,
    silent: bool = False,
    queue: bool = True,
    on_ready: Callable[[dict[str, Any]], None] | None = None,
) -> dict[str, Any]:
    """Serve until Ctrl-C.

    The result, with `url`, `hooks_url`, `database`, `queues`, `models` and `notices`, also goes to `on_ready` at the
    start. Without `queue` no queue is filled, and without `data` only those of screens are.
    """
    site = Site(host, port, certificate, key, public_url, proxy)
    folders = [Path(run).resolve() for run in ([runs] if isinstance(runs, str | Path) else runs)]
    settings = read_config(config, silent)
    if settings.record == "store" and not data:
        raise AdversoError(f"{config}: 'record: store' needs a store. Give it with --data.")
    filled = [run for run in folders if queue and (data or holds_screen(run))]
    if not filled and (sample or reviewers):
        raise AdversoError("--sample and --reviewers need a queue to be filled. Give --data, and no --no-queue.")
    _check_certificate(site)
    with _listen(site) as listener, open_database(database) as opened:
        site = replace(site, port=listener.getsockname()[1])
        log.info("Accounts and verdicts are kept in %s", opened.name)
        if not has_callers(opened, settings):
            require_account(opened)
        with open_data(data) if data else nullcontext() as store:
            if not filled:  # filling a queue checks this
                require_same_hospital(opened, store)
            bench = Workbench(opened, store, folders, site, settings)
            app = create_app(bench)
            queues = [
                one for run in filled for one in fill_queues(opened, run, store, reviewers=reviewers, sample=sample)
            ]
            warm_up(bench)
            server = _server(app, site)
            result: dict[str, Any] = {"url": site.url, "database": opened.name, "queues": queues, **described(bench)}
            if queue and len(filled) < len(folders):
                result["notices"].append("A run fills no review queue without --data.")
            with rare_collections(), suppress(KeyboardInterrupt):
                (on_ready or _announce)(result)
                server.run([listener])
            bench.monitor.flush()
    return result


def _server(app: FastAPI, site: Site) -> uvicorn.Server:
    config = uvicorn.Config(
        app,
        log_config=None,
        log_level="warning",
        access_log=False,
        server_header=False,
        ws="none",
        forwarded_allow_ips=site.trusted_proxies,
        ssl_certfile=site.certificate,
        ssl_keyfile=site.key,
        timeout_graceful_shutdown=10,
    )
    return uvicorn.Server(config)


def _announce(result: dict[str, Any]) -> None:
    for queue in result["queues"]:
        for warning in queue["warnings"]:
            log.warning(warning)
    for notice in result["notices"]:
        log.warning(notice)
    if result["hooks_url"]:
        log.info("CDS Hooks are at %s", result["hooks_url"])
    log.info("Open %s. Ctrl-C stops the server.", result["url"])


def _listen(site: Site) -> socket.socket:
    try:
        listener = socket.create_server(
            (site.host, site.port), family=socket.AF_INET6 if ":" in site.host else socket.AF_INET
        )
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "there is no such host"
        raise AdversoError(
            f"Port {site.port} of {site.host} can't be used ({cause}). Choose another --port, or check --host."
        ) from error
    # Connections inherit this. Without it, a reply's body waits 40 ms for the acknowledgement of its head.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _check_certificate(site: Site) -> None:
    if not site.certificate:
        return
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(site.certificate, site.key, password="")
    except OSError as error:
        raise AdversoError(
            f"{site.certificate}: it can't be loaded with its key ({error.strerror}). "
            "Give --certificate and --key as matching PEM files, the key without a passphrase."
        ) from error
