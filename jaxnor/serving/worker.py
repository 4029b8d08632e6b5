"""The one thread that uses the model. Queries that are waiting together run together."""

import concurrent.futures
import queue
import threading
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from jaxnor.data_pipeline.errors import InputError
from jaxnor.recommend.recommender import Recommender
from jaxnor.recommend.search.ranker import Query
from jaxnor.recommend.search.retrieval import QUERIES_AT_ONCE


class Batched(NamedTuple):
    """A query that may share its search with others of the same recommender."""

    recommender: Recommender
    query: Query


class _Job(NamedTuple):
    work: Callable[[], Any]
    result: concurrent.futures.Future


_Batch = list[tuple[Query, concurrent.futures.Future]]


class Worker:
    """Runs jobs in order. A job that returns `Batched` gets that query's answer as its result."""

    def __init__(self) -> None:
        self._jobs: queue.SimpleQueue[_Job | None] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    def stop(self) -> None:
        """Finishes the jobs that are waiting."""
        self._jobs.put(None)
        self._thread.join()

    def submit(self, work: Callable[[], Any]) -> concurrent.futures.Future:
        """Queues a job."""
        job = _Job(work, concurrent.futures.Future())
        self._jobs.put(job)
        return job.result

    def _serve(self) -> None:
        while self._round():
            pass

    def _round(self) -> bool:
        """Does what is waiting now, so that later jobs cannot hold up a batch. False to stop."""
        jobs = [self._jobs.get()]
        jobs += [self._jobs.get() for _ in range(self._jobs.qsize())]
        _run([job for job in jobs if job])
        return None not in jobs


def _run(jobs: Sequence[_Job]) -> None:
    batches: dict[Recommender, _Batch] = {}
    for work, result in jobs:
        if not result.set_running_or_notify_cancel():
            continue
        try:
            outcome = work()
        except Exception as error:  # It is raised again where the result is awaited.
            result.set_exception(error)
            continue
        if not isinstance(outcome, Batched):
            result.set_result(outcome)
            continue
        batches.setdefault(outcome.recommender, []).append((outcome.query, result))
        if len(batches[outcome.recommender]) == QUERIES_AT_ONCE:
            _answer(outcome.recommender, batches.pop(outcome.recommender))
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
