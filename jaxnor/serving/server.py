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
from jaxnor.serving import access, api, monitoring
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
    public: bool
    rate: int
    max_age: int
    no_access_log: bool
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
    access.check_token(options.token)
    if not host:  # A socket takes it for every address.
        raise InputError("--host is empty; give 127.0.0.1, or 0.0.0.0 for every address")
    if not (options.token or options.public or access.is_loopback(host)):
        raise InputError(
            f"others can reach {host}. Give --public to let anyone read the looks, "
            "or --token (or JAXNOR_TOKEN) to let in only those who have it, or both"
        )
    if options.feedback and options.public and not options.token:
        raise InputError(
            "verdicts need the owner's token, so with --public --feedback needs --token"
        )
    for name, least in (("queue", 1), ("rate", access.SLOW_COST), ("max_age", 0)):
        if getattr(options, name) < least:
            raise InputError(f"--{name.replace('_', '-')} must be at least {least}")
    if options.no_access_log:
        monitoring.log.setLevel(logging.WARNING)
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
        log.info("Loading and compiling.")
        opened_ns = time.time_ns()
        app = api.create(  # No name here may hold the first index, or it would never be freed.
            Recommender(options.workdir, index=options.index, rerank=options.rerank, serving=True),
            options.token,
            options.queue,
            Editor(options.edit_workdir) if options.edit_workdir else None,
            public=options.public,
            rate=options.rate,
            max_age=options.max_age,
            prefix=prefix,
            origins=origins,
            feedback=feedback,
            opened_ns=opened_ns,
        )
        listener.listen()
        shown = f"[{host}]" if family == socket.AF_INET6 else host
        print(f"Ready at http://{shown}:{listener.getsockname()[1]}{prefix}/", flush=True)
        uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])
