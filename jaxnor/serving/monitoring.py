"""What an operator sees: `/health`, `/metrics` and the access log."""

import dataclasses
import datetime
import logging
import time
import urllib.parse
from collections.abc import Collection

import prometheus_client as prometheus
from fastapi import APIRouter, HTTPException, Request, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from jaxnor.recommend.storefront.showcase import model_name
from jaxnor.serving import gate, replies
from jaxnor.serving.service import Service

log = logging.getLogger("jaxnor.access")
router = APIRouter()


def _age(service: Service) -> float:
    synced = datetime.datetime.fromisoformat(service.live.synced)
    return (datetime.datetime.now(datetime.UTC) - synced).total_seconds()


class Metrics:
    """One server's. Each of the `routes` has a label, and all other paths share one."""

    def __init__(self, service: Service, routes: Collection[str]) -> None:
        self._routes = routes
        self.registry = prometheus.CollectorRegistry()
        prometheus.ProcessCollector(registry=self.registry)
        own: dict = {"namespace": "jaxnor", "registry": self.registry}
        self._requests = prometheus.Counter("requests", "Answered", ["route", "status"], **own)
        self._seconds = prometheus.Histogram("request_seconds", "To answer", ["route"], **own)
        self.events = prometheus.Counter("events", "From the tag", ["model", "type"], **own)
        gauges = {
            ("items", "In the index"): lambda: len(service.recommender.search.index),
            ("index_age_seconds", "Since it was synced"): lambda: _age(service),
            ("compilations", "Since the start; should stay 0"): lambda: service.compilations,
        }
        for (name, meaning), read in gauges.items():
            prometheus.Gauge(name, meaning, **own).set_function(read)
        waiting = prometheus.Gauge("waiting", "Requests in a queue", ["queue"], **own)
        waiting.labels("fast").set_function(lambda: service.fast.waiting)
        waiting.labels("slow").set_function(lambda: service.slow.waiting)
        behind = prometheus.Gauge("behind", "1 while a changed file is unusable", ["file"], **own)
        behind.labels("index").set_function(lambda: service.watchers["index"].is_behind)
        behind.labels("rules").set_function(lambda: service.watchers["rules"].is_behind)

    def count(self, path: str, status: int, seconds: float) -> None:
        """One request."""
        folder = path[: path.find("/", 1) + 1]
        route = next((name for name in (path, folder) if name in self._routes), "other")
        self._requests.labels(route, status).inc()
        self._seconds.labels(route).observe(seconds)


@dataclasses.dataclass(repr=False)
class Observer:
    """ASGI middleware. The log has no address and no query, as those can tell who a shopper is."""

    app: ASGIApp
    metrics: Metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Counts and logs a request, once it is answered."""
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        path = gate.route_path(scope)
        started = time.perf_counter()
        status = 500

        async def noting(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            return await self.app(scope, receive, noting)
        finally:
            seconds = time.perf_counter() - started
            self.metrics.count(path, status, seconds)
            now = f"{datetime.datetime.now(datetime.UTC):%Y-%m-%dT%H:%M:%SZ}"
            shown = urllib.parse.quote(path[:100])
            log.info("%s %s %s %d %.0fms", now, scope["method"], shown, status, 1000 * seconds)


@router.head("/health", include_in_schema=False)
@router.get("/health")
async def health(request: Request) -> replies.Health:
    """Needs no token."""
    service = request.app.state.service
    recommender, version, synced = service.live
    return replies.Health(
        status="ready",
        edits=True,
        items=len(recommender.search.index),
        compilations=service.compilations,
        model=model_name(recommender.run),
        index_synced=synced,
        index_age_seconds=int(_age(service)),
        version=version,
        behind=[name for name, watcher in service.watchers.items() if watcher.is_behind],
    )


@router.get("/metrics", response_class=Response)
async def metrics(request: Request) -> Response:
    """For Prometheus. The public may not read it."""
    if not request.state.visitor.may_monitor:
        raise HTTPException(403, "the metrics need the owner's token, set with --token")
    content = prometheus.generate_latest(request.app.state.metrics.registry)
    return Response(content, media_type=prometheus.CONTENT_TYPE_LATEST)
