"""The one thread that uses the model. Recommendations that are waiting together run together."""

import concurrent.futures
import dataclasses
import io
import queue
import threading
from collections.abc import Callable
from typing import Any

import jax
from PIL import Image

from jaxnor.data_pipeline.errors import InputError
from jaxnor.recommend.engine import Engine
from jaxnor.recommend.retrieval import QUERIES_AT_ONCE
from jaxnor.recommend.shelf import Query


@dataclasses.dataclass(frozen=True)
class _Job:
    work: Callable[[], Any]
    result: concurrent.futures.Future


class Worker:
    """Runs jobs in order. A job that returns a `Query` gets that query's answer as its result."""

    def __init__(self, engine: Engine) -> None:
        self.engine, self.compilations = engine, 0
        self._jobs: queue.SimpleQueue[_Job | None] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._serve, daemon=True)

    def start(self) -> None:
        """Compiles and reads what requests need, then takes jobs and counts compilations."""
        engine, blank = self.engine, io.BytesIO()
        Image.new("RGB", (64, 64), "grey").save(blank, "PNG")
        photo = engine.reader.decode(blank.getvalue())
        top, bottom = (engine.piece(photo, kind) for kind in ("top", "bottom"))
        for kind in engine.index.kinds.names:
            engine.recommend([Query([bottom if kind == "top" else top], kind, 1, True)])
        engine.explain(top.features, bottom.features)
        engine.swap([top, bottom], 1.0)
        engine.index.preload()
        _ = engine.index.numbers, engine.own.numbers, engine.commentary.claims
        jax.monitoring.register_event_duration_secs_listener(self._count)
        self._thread.start()

    def stop(self) -> None:
        """Finishes the jobs that are waiting."""
        self._jobs.put(None)
        self._thread.join()
        jax.monitoring.unregister_event_duration_listener(self._count)

    def submit(self, work: Callable[[], Any]) -> concurrent.futures.Future:
        """Queues a job."""
        job = _Job(work, concurrent.futures.Future())
        self._jobs.put(job)
        return job.result

    def _count(self, event: str, duration_secs: float, **_: Any) -> None:
        self.compilations += event.endswith("backend_compile_duration")

    def _serve(self) -> None:
        batch: list[tuple[Query, concurrent.futures.Future]] = []
        while job := self._jobs.get():
            try:
                if job.result.set_running_or_notify_cancel():
                    outcome = job.work()
                    if isinstance(outcome, Query):
                        batch.append((outcome, job.result))
                    else:
                        job.result.set_result(outcome)
            except Exception as error:  # It is raised again where the result is awaited.
                job.result.set_exception(error)
            if batch and (len(batch) == QUERIES_AT_ONCE or self._jobs.empty()):
                self._answer(batch)
                batch = []
        self._answer(batch)

    def _answer(self, batch: list[tuple[Query, concurrent.futures.Future]]) -> None:
        try:
            answers = self.engine.recommend([query for query, _ in batch])
        except Exception as error:
            for entry in batch:
                if len(batch) > 1 and isinstance(error, InputError):
                    self._answer([entry])  # One query's fault must not fail the others.
                else:
                    entry[1].set_exception(error)
        else:
            for (_, result), answer in zip(batch, answers, strict=True):
                result.set_result(answer)
