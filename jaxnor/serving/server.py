"""Starting the server."""

import dataclasses
import logging
import re
import socket
import time
from collections.abc import Sequence
from pathlib import Path

import uvicorn

from jaxnor.data_pipeline.errors import InputError
from jaxnor.editing.editor import Editor
from jaxnor.recommend.recommender import Recommender
from jaxnor.serving import api, gate
from jaxnor.serving.feedback import FeedbackFile

_PREFIX = re.compile(r"(/[\w~-][\w.~-]*)*", re.ASCII)
_ORIGIN = re.compile(r"\*|https?://([a-z0-9._-]+|\[[0-9a-f:]+\])(:\d+)?")

log = logging.getLogger("jaxnor")


@dataclasses.dataclass(frozen=True)
class ServerOptions:
    """The flags of `jaxnor serve`."""

    workdir: Path
    index: Path | None
    rerank: int
    edit_workdir: Path | None
    host: str
    port: int
    token: str | None
    queue: int
    prefix: str
    allow_origin: Sequence[str]
    feedback: Path | None


def prefix_of(given: str) -> str:
    """With a slash before it and none after. "" is no prefix."""
    prefix = f"/{given.strip('/')}".rstrip("/")
    if not _PREFIX.fullmatch(prefix):
        raise InputError(f"--prefix needs a plain path such as /outfits, not {given!r}")
    return prefix


def origin_of(given: str) -> str:
    """As a browser sends it: in lower case, with no final slash and no usual port."""
    origin = given.lower().removesuffix("/")
    if not _ORIGIN.fullmatch(origin):
        raise InputError(
            f"--allow-origin needs a scheme and a host, such as https://shop.example, not {given!r}"
        )
    return origin.removesuffix(":443" if origin.startswith("https:") else ":80")


def serve(options: ServerOptions) -> None:
    """Takes the port first, to fail early, but accepts connections only once it has compiled."""
    host = options.host
    gate.check_token(options.token)
    if not host:  # A socket takes it for every address.
        raise InputError("--host is empty; give 127.0.0.1, or 0.0.0.0 for every address")
    if options.queue < 1:
        raise InputError("--queue must be at least 1")
    prefix = prefix_of(options.prefix)
    origins = [origin_of(given) for given in options.allow_origin]
    feedback = FeedbackFile(options.feedback) if options.feedback else None
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    with socket.socket(family, socket.SOCK_STREAM, socket.IPPROTO_TCP) as listener:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            listener.bind((host, options.port))
        except (OSError, OverflowError) as error:
            raise InputError(f"cannot listen on {host}, port {options.port}: {error}") from error
        if not options.token and host not in ("127.0.0.1", "::1", "localhost"):
            log.warning("There is no --token, so anyone who reaches %s can use this server.", host)
        log.info("Loading and compiling.")
        opened_ns = time.time_ns()
        app = api.create(  # No name here may hold the first index, or it would never be freed.
            Recommender(options.workdir, index=options.index, rerank=options.rerank, serving=True),
            options.token,
            options.queue,
            Editor(options.edit_workdir) if options.edit_workdir else None,
            prefix=prefix,
            origins=origins,
            feedback=feedback,
            opened_ns=opened_ns,
        )
        listener.listen()
        shown = f"[{host}]" if family == socket.AF_INET6 else host
        print(f"Ready at http://{shown}:{listener.getsockname()[1]}{prefix}/", flush=True)
        uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])
