"""The held-out part of a catalogue, and the one evaluator that every method goes through."""

import dataclasses
import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from jaxnor.data_pipeline.catalogue.kinds import Kinds
from jaxnor.data_pipeline.files.json_files import read_json
from jaxnor.data_pipeline.prepare.attributes import ClaimReader
from jaxnor.data_pipeline.prepare.questions import Questions, packed
from jaxnor.data_pipeline.prepare.splits import DIRECTIONS, Lists
from jaxnor.evaluation import bleu, faithfulness, outfits, ranking, rouge

# Scores every candidate of the lists; the flag says whether their queries are tops.
ScoreLists = Callable[[Lists, bool], np.ndarray]
# Writes a comment on each [top, bottom] row.
WriteComments = Callable[[np.ndarray], list[str]]


@dataclasses.dataclass(frozen=True)
class Outcome:
    """`summary` is a split's entry in `metrics.json`; `details` has a row for each query."""

    summary: dict[str, Any]
    details: dict[str, dict[str, list]]

    def with_ids(self, ids: Sequence[str]) -> dict[str, dict[str, list]]:
        """The details, with ids in place of item numbers."""
        named = np.array(ids, object)
        return {
            part: {
                k: named[np.array(x)].tolist() if k in ("query", "pair") else x
                for k, x in rows.items()
            }
            for part, rows in self.details.items()
        }


@dataclasses.dataclass(frozen=True)
class Holdout:
    """One split's lists, its pairs that have reference comments, and any questions on outfits."""

    lists: dict[str, Lists]
    pairs: np.ndarray
    references: list[list[str]]
    popularity: np.ndarray
    questions: Questions | None = None

    @classmethod
    def of(cls, dataset: Any, split: str) -> "Holdout":
        """From a prepared `Dataset`."""
        commented = np.array([bool(texts) for texts in dataset.comments[split]], bool)
        references = list(filter(None, dataset.comments[split]))
        pairs = dataset.pairs[split][commented]
        questions = dataset.questions.get(split)
        return cls(dataset.lists[split], pairs, references, dataset.popularity, questions)

    def save(self, path: Path) -> None:
        """Writes it as JSON."""
        path.write_text(json.dumps(dataclasses.asdict(self), default=np.ndarray.tolist))

    @classmethod
    def load(cls, path: Path) -> "Holdout":
        """Reads what `save` wrote."""
        saved = read_json(path)
        lists = {
            direction: Lists(
                **{k: np.array(x, bool if k == "labels" else int) for k, x in own.items()}
            )
            for direction, own in saved["lists"].items()
        }
        pairs = np.array(saved["pairs"], int).reshape(-1, 2)
        asked = saved.get("questions")
        questions = Questions(**{name: packed(x) for name, x in asked.items()}) if asked else None
        return cls(lists, pairs, saved["references"], np.array(saved["popularity"]), questions)

    def ask(self, judge: outfits.Judge, kinds: Kinds, *, strict_ties: bool = False) -> Outcome:
        """The measures of whole outfits, and those of the tops and bottoms inside them."""
        assert self.questions
        parts = outfits.per_question(self.questions, judge, self.popularity, kinds)
        ranked = self.rank(
            lambda lists, _: judge.rate(np.column_stack([lists.candidates, lists.query_of_each()])),
            strict_ties=strict_ties,
        )
        details = {part: {k: x.tolist() for k, x in rows.items()} for part, rows in parts.items()}
        summary = {"outfits": outfits.summary(parts), **ranked.summary, "text": None}
        return Outcome(summary, details | ranked.details)

    def rank(self, score: ScoreLists | None, *, strict_ties: bool = False) -> Outcome:
        """Both directions' metrics; None for a direction without queries."""
        summary: dict[str, Any] = dict.fromkeys(DIRECTIONS)
        details = {}
        for direction, lists in self.lists.items():
            if score and len(lists.queries):
                scores = score(lists, DIRECTIONS[direction])
                rows = ranking.per_query(lists, scores, strict_ties=strict_ties)
                summary[direction] = {name: float(x.mean()) for name, x in rows.items()}
                rows |= {"query": lists.queries, "seen": self.popularity[lists.queries] > 0}
                details[direction] = {name: x.tolist() for name, x in rows.items()}
        return Outcome(summary, details)

    def judge(self, write: WriteComments | None, reader: ClaimReader) -> Outcome:
        """The text metrics; None without a writer or references."""
        if not write or not len(self.pairs):
            return Outcome({"text": None}, {})
        comments = write(self.pairs)
        cases = list(zip(comments, self.references, strict=True))
        rule = rouge.rule_for(self.references)
        rouges, counts = rouge.of_cases(cases, rule), [bleu.counts(*c) for c in cases]
        bleus = bleu.bleu(np.sum(counts, axis=0)).tolist()
        summary: dict[str, Any] = dict(rouge.mean(rouges))
        summary |= {"words": rule} if rule != "ascii" else {}
        summary |= {f"bleu-{order}": x for order, x in zip(bleu.ORDERS, bleus, strict=True)}
        summary["diversity"] = faithfulness.diversity(comments)
        summary["faithfulness"] = None
        if reader.values.keys() - {"pattern"}:
            summary["faithfulness"] = faithfulness.faithfulness(
                reader, comments, self.pairs, self.popularity
            )
        details: dict[str, list] = {
            "pair": self.pairs.tolist(),
            "comment": comments,
            "bleu": counts,
        }
        details["seen"] = (self.popularity[self.pairs] > 0).all(axis=1).tolist()
        details |= {
            f"{v}-{m}": [each[v][m] for each in rouges] for v in rouge.VARIANTS for m in "prf"
        }
        return Outcome({"text": summary}, {"text": details})

    def evaluate(
        self,
        score: ScoreLists | None,
        write: WriteComments | None,
        reader: ClaimReader,
        *,
        strict_ties: bool = False,
    ) -> Outcome:
        """`rank` and `judge` together."""
        ranked, judged = self.rank(score, strict_ties=strict_ties), self.judge(write, reader)
        return Outcome(ranked.summary | judged.summary, ranked.details | judged.details)


def mean_of_directions(summary: dict[str, Any]) -> dict[str, float]:
    """MAP, MRR and AUC, averaged over the directions that have queries."""
    rows = [summary[direction] for direction in DIRECTIONS if summary[direction]]
    return {m: float(np.mean([row[m] for row in rows])) for m in ranking.METRICS} if rows else {}
