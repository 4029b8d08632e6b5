"""A held-out split is some types of question. Every method is measured here, on those it has."""

import dataclasses
import json
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from jaxnor.data_pipeline.catalogue.kinds import Kinds
from jaxnor.data_pipeline.files.json_files import read_json
from jaxnor.data_pipeline.prepare.attributes import ClaimReader
from jaxnor.data_pipeline.prepare.questions import NONE, Questions, packed
from jaxnor.data_pipeline.prepare.splits import DIRECTIONS, Lists
from jaxnor.evaluation import bleu, faithfulness, outfits, ranking, rouge
from jaxnor.evaluation.outfits import Judge

FEWEST_VALID = 20  # Outfits. A choice or a calibration made on fewer would follow their noise.

Writer = Callable[[np.ndarray], list[str]]  # It comments on each [top, bottom] row.


class Outcome(NamedTuple):
    """`summary` goes into `metrics.json`; `details` has a row for each question."""

    summary: dict[str, Any]
    details: dict[str, dict[str, Any]]
    examples: tuple[np.ndarray, ...] = ()  # Scores, and which are real outfits', to calibrate on.

    def __or__(self, other: "Outcome") -> "Outcome":
        return Outcome(self.summary | other.summary, self.details | other.details, self.examples)

    def with_ids(self, ids: Sequence[str]) -> dict[str, dict[str, list]]:
        """The details for `per_query.json`, with ids in place of item numbers."""
        named = np.array(ids, object)
        return {
            part: {k: (named[x] if k in ("query", "pair") else x).tolist() for k, x in rows.items()}
            for part, rows in self.details.items()
        }


@dataclasses.dataclass(frozen=True)
class Holdout:
    """Candidate lists, the pairs that have reference comments, and any fakes and blanks."""

    lists: dict[str, Lists]
    pairs: np.ndarray
    references: list[list[str]]
    popularity: np.ndarray
    questions: Questions | None = None

    @classmethod
    def of(cls, dataset: Any, split: str) -> "Holdout":
        """From a prepared `Dataset`."""
        pairs = dataset.pairs[split][list(map(bool, dataset.comments[split]))]
        references = list(filter(None, dataset.comments[split]))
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
            name: Lists(**{k: np.array(x, bool if k == "labels" else int) for k, x in its.items()})
            for name, its in saved["lists"].items()
        }
        pairs = np.array(saved["pairs"], int).reshape(-1, 2)
        asked = saved.get("questions")
        questions = Questions(**{name: packed(x) for name, x in asked.items()}) if asked else None
        return cls(lists, pairs, saved["references"], np.array(saved["popularity"]), questions)

    def measure(
        self,
        judge: Judge,
        kinds: Kinds,
        strict_ties: bool = False,
        fine: Sequence[str] | None = None,
    ) -> Outcome:
        """Every question that scores can answer. `fine` has the items' fine categories."""
        ranked = self.rank(map(judge.score, self.listed()), strict_ties)
        return self.ask(judge, kinds, fine) | ranked if self.questions else ranked

    def listed(self) -> list[np.ndarray]:
        """For each direction, its candidates as outfits of two."""
        return [lists.outfits(direction) for direction, lists in self.lists.items()]

    def rank(self, scores: Iterable[np.ndarray], strict_ties: bool = False) -> Outcome:
        """MAP, MRR and AUC from the scores of `listed`; None for a direction without queries."""
        scores = list(scores)
        labels = np.concatenate([lists.labels for lists in self.lists.values()])
        found = Outcome(dict.fromkeys(DIRECTIONS), {}, (np.concatenate(scores), labels))
        for (direction, lists), its in zip(self.lists.items(), scores, strict=True):
            if len(lists.queries):
                rows = ranking.per_query(lists, its, strict_ties=strict_ties)
                found.summary[direction] = {name: float(x.mean()) for name, x in rows.items()}
                seen = self.popularity[lists.queries] > 0
                found.details[direction] = rows | {"query": lists.queries, "seen": seen}
        return found

    def ask(
        self, judge: Judge, kinds: Kinds | None = None, fine: Sequence[str] | None = None
    ) -> Outcome:
        """Real against fake outfits, blanks and, given the catalogue's `kinds`, recall.

        An outfit is `seen` if training outfits hold all its items, and a blank if its missing one.
        """
        asked = self.questions
        assert asked
        seen = self.popularity > 0
        parts = {}
        real, fakes = (outfits.finite(judge.score(x)) for x in (asked.real, asked.fakes))
        if fewest := min(len(real), len(fakes)):
            all_seen = (seen[asked.real] | (asked.real == NONE)).all(axis=1)
            parts["outfits"] = {"auc": outfits.auc(real, fakes), "seen": all_seen}
        if len(asked.rest):
            missing = asked.answers[:, 0]
            fitb = outfits.filled_in(outfits.answer_scores(asked, judge))
            parts["blanks"] = {"query": missing, "fitb": fitb, "seen": seen[missing]}
            if kinds is not None and judge.queries:
                parts["blanks"]["recall_at_10"] = outfits.Recall(asked, judge, kinds)(judge)
                if fine and (rows := outfits.fine_recall(asked, judge, fine, seen)):
                    parts["fine"] = rows
        examples = outfits.labelled(real, fakes) if fewest >= FEWEST_VALID else ()
        return Outcome({"outfits": outfits.summary(parts)}, parts, examples)

    def measure_comments(self, write: Writer, reader: ClaimReader) -> Outcome:
        """The text metrics, of a split that has references."""
        comments = write(self.pairs)
        cases = list(zip(comments, self.references, strict=True))
        rule = rouge.rule_for(self.references)
        rouges = rouge.of_cases(cases, rule)
        counts = np.array([bleu.counts(*case) for case in cases])
        text: dict[str, Any] = rouge.mean(rouges) | ({"words": rule} if rule != "ascii" else {})
        text |= zip(bleu.METRICS, bleu.bleu(counts.sum(axis=0)).tolist(), strict=True)
        text["diversity"] = faithfulness.diversity(comments)
        facts = faithfulness.faithfulness(reader, comments, self.pairs, self.popularity)
        seen = (self.popularity[self.pairs] > 0).all(axis=1)
        rows = {"pair": self.pairs, "comment": np.array(comments), "bleu": counts, "seen": seen}
        rows |= {k: np.array([x[v][m] for x in rouges]) for k, (v, m) in rouge.METRICS.items()}
        return Outcome({"text": text | {"faithfulness": facts}}, {"text": rows})


def headline(summary: dict[str, Any]) -> dict[str, float]:
    """A split's main figures: of its whole outfits or else, over both directions, of its lists."""
    if "outfits" not in summary:
        rows = [summary[direction] for direction in DIRECTIONS if summary[direction]]
        return {m: float(np.mean([row[m] for row in rows])) for m in ranking.METRICS if rows}
    row = summary["outfits"] or {}
    found = {name: row[name] for name in ("auc", "fitb") if row.get(name) is not None}
    return found | {"mean": float(np.mean(list(found.values())))} if found else {}
