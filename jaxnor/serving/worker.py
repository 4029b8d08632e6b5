"""A queue, and its thread that uses the model. Queries that are waiting together run together."""

import asyncio
import contextlib
import queue
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from starlette.exceptions import HTTPException

from jaxnor.data_pipeline.errors import InputError
from jaxnor.recommend.recommender import Recommender
from jaxnor.recommend.search.ranker import Query
from jaxnor.recommend.search.retrieval import QUERIES_AT_ONCE

QUIET_SECONDS = 0.05  # A queue that has been empty for so long is given way to no longer.

_Batch = list[tuple[Query, Future]]


def busy() -> HTTPException:
    """The answer when a queue is full."""
    return HTTPException(429, "the server is busy; try again", {"Retry-After": "1"})


class Worker(ThreadPoolExecutor):
    """Runs jobs in order, except that a query takes along those that wait behind it.

    Two threads share the cores and the devices evenly, whatever their jobs cost. So a worker that
    `gives_way` to another rests for as long as its last job took, while the other has work.
    """

    def __init__(self, capacity: int, gives_way: "Worker | None" = None) -> None:
        super().__init__(1)
        self.waiting = 0  # With the job that is running.
        self._capacity = capacity
        self._gives_way = gives_way
        self._last_busy = 0.0
        self._rest_until = 0.0
        self._jobs = queue.SimpleQueue[tuple[Recommender, Callable[[], Query], Future]]()

    async def run(self, job: Callable[[], Any]) -> Any:
        """What a job returns."""
        with self._place():
            return await asyncio.wrap_future(self.submit(self._in_turn, job))

    async def ask(self, recommender: Recommender, make: Callable[[], Query]) -> Any:
        """The recommender's answer to a query, which is made on this thread too."""
        with self._place():
            result: Future = Future()
            self._jobs.put((recommender, make, result))
            self.submit(self._in_turn, self._answer_waiting)
            return await asyncio.wrap_future(result)

    @contextlib.contextmanager
    def _place(self) -> Iterator[None]:
        if self.waiting >= self._capacity:
            raise busy()
        self.waiting += 1
        try:
            yield
        finally:
            self._last_busy = time.monotonic()
            self.waiting -= 1

    def is_busy(self) -> bool:
        """Whether it has work, or has just had."""
        return bool(self.waiting) or time.monotonic() - self._last_busy < QUIET_SECONDS

    def _in_turn(self, job: Callable[[], Any]) -> Any:
        other = self._gives_way
        while other and other.is_busy() and (left := self._rest_until - time.monotonic()) > 0:
            time.sleep(min(left, QUIET_SECONDS))
        started = time.monotonic()
        try:
            return job()
        finally:
            self._rest_until = 2 * time.monotonic() - started

    def _answer_waiting(self) -> None:
        batches: dict[Recommender, _Batch] = {}
        for _ in range(min(self._jobs.qsize(), QUERIES_AT_ONCE)):
            recommender, make, result = self._jobs.get()
            if not result.set_running_or_notify_cancel():
                continue
            try:
                query = make()
            except Exception as error:  # It is raised again where the result is awaited.
                result.set_exception(error)
            else:
                batches.setdefault(recommender, []).append((query, result))
        for recommender, batch in batches.items():
            _answer(recommender, batch)


def _answer(recommender: Recommender, batch: _Batch) -> None:
    try:
        answers = recommender.answer([query for query, _ in batch])
    except Exception as error:
        for entry in batch:
            if len(batch) > 1 and isinstance(error, InputError):
                _answer(recommender, [entry])  # One query's fault must not fail the others.
            else:
                entry[1].set_exception(error)
    else:
        for (_, result), answer in zip(batch, answers, strict=True):
            result.set_result(answer)
