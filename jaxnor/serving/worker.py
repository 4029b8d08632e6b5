"""The one thread that uses the model. Queries that are waiting together run together."""

import queue
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

from jaxnor.data_pipeline.errors import InputError
from jaxnor.recommend.recommender import Recommender
from jaxnor.recommend.search.ranker import Query
from jaxnor.recommend.search.retrieval import QUERIES_AT_ONCE

_Batch = list[tuple[Query, Future]]


class Worker(ThreadPoolExecutor):
    """Runs jobs in order, except that a query takes along those that wait behind it."""

    def __init__(self) -> None:
        super().__init__(1)
        self._jobs = queue.SimpleQueue[tuple[Recommender, Callable[[], Query], Future]]()

    def ask(self, recommender: Recommender, make: Callable[[], Query]) -> Future:
        """The recommender's answer to a query, which is made on this thread too."""
        result: Future = Future()
        self._jobs.put((recommender, make, result))
        self.submit(self._answer_waiting)
        return result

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
