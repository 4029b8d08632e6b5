"""What a history is worth on a shop's held-out orders, beside peers, and what it costs in time.

python benchmarks/shoppers.py --workdir RUN --shop DIR --until DAY [--split test] [--copies N]

The run must have learned only from the orders before `--until`. The shop's folder has `orders.csv`
(customer, date, sku) and `questions.csv` (split, customer, date, given, missing, wrong). Peers
learn from the same orders, with the SKUs that the run does not know, and are tuned on `valid`.
"""

import collections
import functools
import itertools
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import harness
import numpy as np
import pyarrow as pa
import scipy.sparse
from threadpoolctl import threadpool_limits

from jaxnor import Recommender
from jaxnor.data_pipeline.files import tables
from jaxnor.evaluation import shoppers
from jaxnor.model.shopper import Weights
from jaxnor.recommend import warming
from jaxnor.storage import segments
from jaxnor.storage.index import Index

STRANGERS = 5  # Draws of other customers' histories.
TIMED_HISTORY = 100


class Question(NamedTuple):
    """In SKUs. The right answer is first, and so is the oldest of the history."""

    customer: str
    date: str
    history: list[str]
    given: str
    answers: list[str]


Method = Callable[[Question], Sequence[float | None]]


def read(shop: Path) -> tuple[list[dict[str, str]], dict[str, list[Question]]]:
    """The order lines by date, and each split's questions with their earlier orders."""
    lines = [row for _, row in tables.read(shop / "orders.csv", ("customer", "date", "sku"))]
    lines.sort(key=lambda row: row["date"])
    own = collections.defaultdict(list)
    for line in lines:
        own[line["customer"]].append(line)
    questions = collections.defaultdict(list)
    for _, row in tables.read(shop / "questions.csv", ("split", "given", "missing", "wrong")):
        history = [x["sku"] for x in own[row["customer"]] if x["date"] < row["date"]]
        answers = [row["missing"], *row["wrong"].split("|")]
        questions[row["split"]].append(
            Question(row["customer"], row["date"], history, row["given"], answers)
        )
    return lines, questions


def aucs(method: Method, questions: Sequence[Question]) -> np.ndarray:
    """Each question's. An answer that a method has no score for ties with every other."""
    found = []
    for question in questions:
        right, *wrong = np.array(method(question), float)
        found.append((np.nan_to_num(np.sign(right - np.array(wrong))).mean() + 1) / 2)
    return np.array(found)


def ours(asked: Recommender) -> dict[str, Method]:
    """Through `rank`, and two parts of the shopper model alone."""
    index = asked.search.index
    keys = asked.search.keys.table

    def ranked(question: Question, history: Sequence[str]) -> list[float | None]:
        items = [question.given] * asked.lookup.has(question.given)
        return asked.rank(question.answers, items=items, history=history)

    def product(question: Question, weights: Weights, names: Sequence[str]) -> list[float | None]:
        owned = list(dict.fromkeys(index.named[x] for x in names[::-1] if x in index.named))
        query = weights.query(keys[owned], weights.of_history(np.ones(len(owned), bool)))
        return [
            keys[index.named[x]] @ query if x in index.named else None for x in question.answers
        ]

    learned = asked.run.shopper.weights
    return {
        "with the history": lambda x: ranked(x, x.history),
        "without it": lambda x: ranked(x, ()),
        "shopper model, history alone": lambda x: product(x, learned, x.history),
        "shopper model, given item alone": lambda x: product(x, learned, [x.given]),
        "likeness to the history": lambda x: product(x, Weights.untrained(), x.history),
    }


def popularities(lines: Sequence[dict[str, str]], until: str) -> dict[Any, Method]:
    """Sales in so many days before `until`, or right up to each question."""
    sold = collections.defaultdict(list)
    for line in lines:
        sold[line["sku"]].append(np.datetime64(line["date"]))

    def counts(days: int, end: str, question: Question) -> list[int]:
        ends = np.datetime64(end or question.date) - np.array([days, 0], "timedelta64[D]")
        dates = (np.array(sold[name], "datetime64[D]") for name in question.answers)
        return [np.ptp(x.searchsorted(ends)) for x in dates]

    settings = itertools.product((7, 30, 90, 1000), (until, ""))
    return {setting: functools.partial(counts, *setting) for setting in settings}


class Collaborative:
    """`implicit`'s models. A question's history and given item are folded in as a new customer."""

    def __init__(self, lines: Sequence[dict[str, str]]) -> None:
        _, rows = np.unique([line["customer"] for line in lines], return_inverse=True)
        skus, columns = np.unique([line["sku"] for line in lines], return_inverse=True)
        self._columns = {sku: number for number, sku in enumerate(skus.tolist())}
        self._bought = scipy.sparse.csr_matrix((np.ones(len(rows), "f4"), (rows, columns))).sign()

    def _row(self, question: Question) -> scipy.sparse.csr_matrix:
        row = np.zeros((1, len(self._columns)), np.float32)
        names = (*question.history, question.given)
        row[0, [self._columns[name] for name in names if name in self._columns]] = 1
        return scipy.sparse.csr_matrix(row)

    def _of(self, scores: np.ndarray, question: Question) -> list[float]:
        return [scores[self._columns[x]] if x in self._columns else 0 for x in question.answers]

    def least_squares(self, factors: int, regularisation: float, alpha: float) -> Method:
        """Hu, Koren and Volinsky's."""
        from implicit.cpu.als import AlternatingLeastSquares

        model = AlternatingLeastSquares(factors, regularisation, alpha, random_state=0)
        model.fit(self._bought, show_progress=False)
        return lambda x: self._of(model.item_factors @ model.recalculate_user(0, self._row(x)), x)

    def neighbours(self, name: str, count: int) -> Method:
        """Items that the same customers bought."""
        from implicit import nearest_neighbours

        model = getattr(nearest_neighbours, f"{name}Recommender")(K=count)
        model.fit(self._bought.astype(float), show_progress=False)
        return lambda x: self._of((self._row(x) @ model.similarity).toarray()[0], x)


def peers(lines: Sequence[dict[str, str]], until: str, valid: list[Question]) -> dict[str, Method]:
    """The best setting of each on `valid`, which its name gives."""
    known = [line for line in lines if line["date"] < until]
    cf = Collaborative(known)
    factorised = itertools.product((16, 96, 256), (0.1, 10.0), (3.0, 30.0, 300.0))
    near = itertools.product(("Cosine", "BM25"), (50, 1000))
    families = {
        "popularity": popularities(lines, until),
        "implicit, ALS": {x: cf.least_squares(*x) for x in factorised},
        "implicit, item neighbours": {x: cf.neighbours(*x) for x in near},
    }
    found = {}
    for name, tried in families.items():
        means = {setting: aucs(method, valid).mean() for setting, method in tried.items()}
        best = max(means, key=means.__getitem__)
        found[f"{name} {best}"] = tried[best]
    return found


def accuracy(methods: dict[str, Method], questions: list[Question]) -> dict[str, Any]:
    """In percent, with 95% intervals over customers."""
    customers = np.unique([x.customer for x in questions], return_inverse=True)[1]
    each = {name: aucs(method, questions) for name, method in methods.items()}
    borrowed = []
    for seed in range(STRANGERS):
        others = (questions[at].history for at in shoppers.strangers(customers, seed))
        swapped = [x._replace(history=its) for x, its in zip(questions, others, strict=True)]
        borrowed.append(aucs(methods["with the history"], swapped))
    each["with another customer's"] = np.mean(borrowed, axis=0)
    each["gain from the history"] = each["with the history"] - each["without it"]
    each["gain from another's"] = each["with another customer's"] - each["without it"]
    return {
        name: {"auc": 100 * x.mean(), "interval": list(shoppers.interval(100 * x, customers))}
        for name, x in each.items()
    }


def enlarged(asked: Recommender, copies: int) -> Recommender:
    """Over so many copies of the run's items, each with ids and products of its own."""
    own = asked.run.items.segment(np.arange(len(asked.run.items)))
    parts = [own]
    for copy in range(1, copies):
        part = own
        for name in ("id", *(segments.ATTRIBUTE + x for x in ("product", "skus"))):
            if name in own.column_names:
                cells = pa.array([f"{cell}~{copy}" for cell in own[name].to_pylist()])
                part = part.set_column(own.column_names.index(name), name, cells)
        parts.append(part)
    return Recommender.of(asked.run, Index(parts))


def timing(asked: Recommender, rounds: int, queries: int) -> dict[str, Any]:
    """CPU time with a history over that without. The two take turns, query by query."""
    warming.warm_index(asked)
    index = asked.search.index
    rng = np.random.default_rng(0)
    names = list(index.named)

    def drawn(count: int) -> list[str]:
        return [names[at] for at in rng.integers(len(names), size=count)]

    bottoms = rng.choice(np.flatnonzero(index.kinds.are("bottom")), queries)
    cases = [(index.ids[number], drawn(TIMED_HISTORY)) for number in bottoms]
    listed = drawn(100)
    calls = {
        "ten tops": functools.partial(asked.complete, kind="top"),
        "three looks": functools.partial(asked.complete, k=3),
        "rank 100 items": lambda item, history: asked.rank(listed, items=item, history=history),
    }
    found = {}
    for name, call in calls.items():
        seconds = np.zeros((rounds + 1, 2))
        for turn, (item, history) in itertools.product(range(rounds + 1), cases):
            for side in rng.permutation(2):
                start = time.process_time()
                call(item, history=history if side else ())
                seconds[turn, side] += time.process_time() - start
        without, personal = seconds[1:].T  # The first round warms.
        ratios = personal / without
        found[name] = {
            "ms without": 1000 * np.median(without) / queries,
            "ratio": np.median(ratios),
            "range": [ratios.min(), ratios.max()],
        }
    return {"items": len(index), **found}


def main() -> None:
    """Prints the figures."""
    flags = harness.parser(__doc__, rounds=5)
    flags.add_argument("--workdir", type=Path, required=True)
    flags.add_argument("--shop", type=Path, help="without it, only the time is measured")
    flags.add_argument("--until", default="2020-05-15", help="the first day that was held out")
    flags.add_argument("--split", default="valid", choices=("valid", "test"))
    flags.add_argument("--copies", type=int, default=1, help="of the items, for the timing")
    args = flags.parse_args()
    asked = Recommender(args.workdir, serving=True)
    results: dict[str, Any] = {}
    if args.shop:
        lines, questions = read(args.shop)
        with threadpool_limits(1, "blas"):  # As `implicit` asks.
            methods = ours(asked) | peers(lines, args.until, questions["valid"])
            results[args.split] = accuracy(methods, questions[args.split])
    if args.rounds:
        timed = enlarged(asked, args.copies) if args.copies > 1 else asked
        results["time"] = timing(timed, args.rounds, 2 if args.tiny else 40)
    harness.report(results, args.json)


if __name__ == "__main__":
    main()
