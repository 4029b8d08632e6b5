"""Starting the server."""

import logging
import socket
from pathlib import Path

import uvicorn

from jaxnor.data_pipeline.errors import InputError
from jaxnor.editing.engine import EditEngine
from jaxnor.recommend.engine import Engine
from jaxnor.serving import api, gate

log = logging.getLogger("jaxnor")


def serve(
    workdir: Path,
    index: Path | None,
    rerank: int,
    address: tuple[str, int],
    token: str | None,
    capacity: int,
    edit_workdir: Path | None,
) -> None:
    """Takes the port first, to fail early, but accepts connections only once it has compiled."""
    host, family = address[0], socket.AF_INET6 if ":" in address[0] else socket.AF_INET
    gate.check_token(token)
    if not host:  # A socket takes it for every address.
        raise InputError("--host is empty; give 127.0.0.1, or 0.0.0.0 for every address")
    if capacity < 1:
        raise InputError("--queue must be at least 1")
    with socket.socket(family, socket.SOCK_STREAM, socket.IPPROTO_TCP) as listener:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            listener.bind(address)
        except (OSError, OverflowError) as error:
            raise InputError(f"cannot listen on {host}, port {address[1]}: {error}") from error
        if not token and host not in ("127.0.0.1", "::1", "localhost"):
            log.warning(
                "There is no --token, so anyone who can reach %s can use this server.", host
            )
        log.info("Loading and compiling.")
        engine = Engine(workdir, index, rerank=rerank, fixed_shapes=True)
        app = api.create(
            engine, token, capacity, EditEngine(edit_workdir) if edit_workdir else None
        )
        listener.listen()
        shown = f"[{host}]" if family == socket.AF_INET6 else host
        print(f"Ready at http://{shown}:{listener.getsockname()[1]}/", flush=True)
        uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])
