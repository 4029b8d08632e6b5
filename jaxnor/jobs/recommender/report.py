"""`report.html`: one file, with a section for each thing that the run has to show."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure
from PIL import Image

from jaxnor import config as configs
from jaxnor.baselines import shortcuts
from jaxnor.data_pipeline.catalogue.kinds import TOP, shown_order
from jaxnor.data_pipeline.prepare import attributes
from jaxnor.data_pipeline.prepare.questions import NONE
from jaxnor.data_pipeline.prepare.splits import DIRECTIONS
from jaxnor.data_pipeline.shops.sights import doubt
from jaxnor.evaluation.holdout import Holdout, headline
from jaxnor.evaluation.looks import MEANINGS
from jaxnor.evaluation.outfits import Judge, answer_scores
from jaxnor.jobs import html
from jaxnor.jobs.recommender.attention import telling
from jaxnor.jobs.recommender.objectives import objective_of
from jaxnor.jobs.recommender.sampling import sampled
from jaxnor.jobs.recommender.trial import Trial
from jaxnor.recommend.answers import Look
from jaxnor.recommend.recommender import Recommender
from jaxnor.recommend.run import LoadedRun

CLEARLY_BETTER = 0.9  # The most of a baseline's errors that a run may make. More can be noise.
SHOWN = {"queries": 3, "partners": 5, "maps": 3, "words": 10, "looks": 12, "mistakes": 5}
MOST_DOUBTS = 48


def write(
    run: LoadedRun,
    judge: Judge,
    held: dict[str, Holdout],
    metrics: dict[str, Any],
    trial: Trial | None = None,
) -> None:
    """Writes the report of a finished run. Samples are a seeded draw, not a selection."""
    record = run.folder.record()
    objective = objective_of(type(run.model))
    rows = {x: {"This run": metrics[x]} | _baselines(run, held[x], x == "test") for x in held}
    aucs = {name: headline(row).get("auc") for name, row in rows["test"].items()}
    verdicts = {name: x for name, x in record.get("attention", {}).items() if x}
    passed = [name for name, verdict in verdicts.items() if verdict["passes"]]
    samples = _Samples(run, held["test"])
    partners = list(samples.partners())
    html.write(
        run.folder.report,
        "recommender/report.html.jinja",
        record=record,
        name=run.config.model.name,
        settings=list(configs.flatten(run.config)),
        unit=objective.unit,
        scorer=objective.described(run.trained.model),
        conclusion=conclusion(aucs.pop("This run"), aucs),
        curves=curves(record["progress"], objective.unit),
        rows=rows,
        on_outfits=_columns([x["outfits"] for x in rows["test"].values() if x.get("outfits")]),
        queries={x: sum(len(y.queries) for y in held[x].lists.values()) for x in reversed(held)},
        trial=trial and samples.side_by_side(trial),
        looks=None if trial else samples.looks(),
        mistakes=list(samples.mistakes(judge)),
        doubts=samples.doubts(),
        samples=partners,
        verdicts=verdicts,
        maps=[samples.maps(passed, *x["pair"]) for x in partners[::2][: SHOWN["maps"]] if passed],
    )


def _baselines(run: LoadedRun, held: Holdout, with_outfits: bool) -> dict[str, dict[str, Any]]:
    """Their summaries. Three rank the lists; those and some dearer ones answer on whole outfits."""
    items = run.items
    judges = {
        "Popularity": shortcuts.popular(held.popularity),
        "Unseen first": shortcuts.unseen(held.popularity),
        "Random": shortcuts.random(len(items), 0),
    }
    strict = run.config.evaluation.strict_ties
    found = {k: held.rank(map(x.score, held.listed()), strict).summary for k, x in judges.items()}
    if not (with_outfits and held.questions):
        return found
    raw = run.trained.features.raw(items.items(np.arange(len(items))))
    more = {}
    if "type" in attributes.visible(columns := items.attributes()):
        more["Counts by type"] = shortcuts.by_type(columns, items.kinds, run.trained.outfits)
    more["Similar features"] = shortcuts.alike(raw["summary"], items.kinds)
    more["Similar colours"] = shortcuts.near(raw["colours"])
    judges = more | judges
    return {k: held.ask(x, items.kinds).summary | found.get(k, {}) for k, x in judges.items()}


def _columns(summaries: list[dict[str, Any]]) -> dict[str, list[float | None]]:
    """The methods' figures on whole outfits by title, without any that none of them has."""
    titles = {"auc": "AUC", "fitb": "FITB", "recall_at_10": "Recall at 10"}
    found = {title: [x[name] for x in summaries] for name, title in titles.items()}
    for name in ("fitb", "recall_at_10"):
        found[f"{titles[name]}, unseen item"] = [x["unseen"][name] for x in summaries]
    return {title: its for title, its in found.items() if any(x is not None for x in its)}


def conclusion(auc: float | None, baselines: dict[str, Any]) -> str:
    """Whether training worked, from the test AUC of the run and those of its baselines."""
    if auc is None:
        return "Nothing was held out for testing, so nothing here measures the answers."
    name, best = max(baselines.items(), key=lambda entry: entry[1])
    facts = f"{100 * auc:.1f}, and that of the best baseline ({name}) {100 * best:.1f}"
    if 1 - auc < CLEARLY_BETTER * (1 - max(best, 0.5)):
        return f"It worked: its test AUC is {facts}."
    verdict = "This run is not clearly better than a simple rule"
    return f"{verdict}: its test AUC is {facts}. More outfits may help."


def curves(progress: dict[str, Any], unit: str) -> str | None:
    """The losses for each `unit`, and validation; None for a run that did not train."""
    if not (losses := progress["losses"]):
        return None
    names = [name for name in losses[0] if name != "step"]
    validated = [epoch for epoch in progress["epochs"] if "auc" in epoch]
    panels = len(names) + bool(validated)
    figure = Figure(figsize=(3.6 * panels, 2.7), layout="constrained")
    axes = figure.subplots(1, panels, squeeze=False)[0]
    for axis, name in zip(axes, names, strict=False):
        axis.plot([x["step"] for x in losses], [x[name] for x in losses], marker=".", ms=3)
        axis.set(title=f"{name.capitalize()} loss for each {unit}", xlabel="step")
    if validated:
        steps = [x["step"] for x in validated]
        for name in filter(validated[0].__contains__, ("auc", "fitb", "mrr", "map")):
            axes[-1].plot(steps, [x[name] for x in validated], "o-", ms=4, label=name.upper())
        axes[-1].axvline(progress["best_step"], color="grey", linestyle=":", label="kept")
        axes[-1].set(title="Validation", xlabel="step")
        axes[-1].legend(frameon=False, fontsize=8)
    return html.figure(figure)


def _drawn(among: np.ndarray, what: str) -> np.ndarray:
    return np.random.default_rng(0).permutation(among)[: SHOWN[what]]


def _heat(maps: np.ndarray) -> Iterator[str]:
    """The top's and the bottom's map as overlays on one scale, a pixel for each region."""
    for level in maps / max(maps.max(), 1e-12):
        rgba = colormaps["plasma"](level)
        rgba[..., 3] = 0.15 + 0.5 * level
        yield html.picture(Image.fromarray((255 * rgba).astype(np.uint8)), "png")


class _Samples:
    """The run's answers to some of a split's `headline` questions."""

    def __init__(self, run: LoadedRun, held: Holdout) -> None:
        self._run = run
        self._held = held
        self._items = run.items
        self._recommender = Recommender.of(run, run.items)

    def _card(self, number: int) -> dict[str, Any]:
        name = self._items.ids[number]
        title = self._items.attributes_of(number).get("title") or name
        picture = html.address(self._items.thumbnail(number), "jpeg")
        return {"id": name, "title": title, "picture": picture}

    def _cards(self, numbers: Any) -> list[dict[str, Any]]:
        worn = (number for number in numbers if number != NONE)
        return list(map(self._card, sorted(worn, key=lambda n: shown_order(self._items.kinds[n]))))

    def partners(self) -> Iterator[dict[str, Any]]:
        """Some queries, each with its best partners among all items."""
        for direction, kind in () if self._held.questions else DIRECTIONS.items():
            pool = self._held.lists[direction].queries
            pool = pool if len(pool) else np.flatnonzero(self._items.kinds.are(kind))
            for query in map(self._card, _drawn(pool, "queries")):
                if found := self._recommender.recommend(k=SHOWN["partners"], **{kind: query["id"]}):
                    cards = [self._card(self._items.numbers[x.id]) | vars(x) for x in found]
                    pair = (query, cards[0]) if kind == TOP else (cards[0], query)
                    yield {"query": query, "partners": cards, "pair": pair}

    def maps(self, passed: list[str], top: dict, bottom: dict) -> dict[str, Any]:
        """The paper's figures 4 and 5 for one pair, as far as they `passed` the deletion test."""
        found = self._recommender.explain(top["id"], bottom["id"])
        columns = []
        if "mutual" in passed and found.mutual_attention is not None:
            columns.append(("mutual attention", list(_heat(found.mutual_attention))))
        if "words" in passed and found.word_attention is not None:
            for at in telling(found.words, self._run.commentary.claims)[: SHOWN["words"]]:
                columns.append((f"“{found.words[at]}”", list(_heat(found.word_attention[at]))))
        return {"cards": [top, bottom], "columns": columns, "comment": found.comment}

    def looks(self) -> dict[str, Any] | None:
        """The measures of some items' looks, and a sheet of the first ones."""
        if not self._held.questions:
            return None
        looks, figures = sampled(self._recommender, self._run.config.evaluation.anchors)
        shown = [x for x in looks.items() if x[1]][: SHOWN["looks"]]
        sheet = [self._look(anchor, its[0]) for anchor, its in shown]
        shares = {MEANINGS[name]: share for name, share in figures.items() if share is not None}
        return {"anchors": len(looks), "shares": shares, "sheet": sheet}

    def _look(self, anchor: int, look: Look) -> dict[str, Any]:
        numbers = (self._items.numbers[item.id] for item in look.items)
        added = self._cards(number for number in numbers if number != anchor)
        return {"given": self._card(anchor), "added": added, "sentence": look.sentence}

    def side_by_side(self, trial: Trial) -> dict[str, Any]:
        """The live model's figures and first looks, and the candidate's."""
        sides = trial.live, trial.candidate
        titles = {"auc": "AUC", "fitb": "FITB", "shoppers": "AUC with a history", **MEANINGS}
        anchors = [x for x in trial.candidate.looks if all(side.looks.get(x) for side in sides)]
        return trial.record() | {
            "rows": {title: [x.figures.get(name) for x in sides] for name, title in titles.items()},
            "sheet": [
                [self._look(self._items.numbers[name], side.looks[name][0]) for side in sides]
                for name in anchors[: SHOWN["looks"]]
            ],
        }

    def doubts(self) -> dict[str, Any]:
        """The items whose kinds an import was least sure of."""
        items = self._items
        rows = items.attribute_rows() if "kind_confidence" in items.attribute_names else []
        doubted = sorted((x, n) for n, row in enumerate(rows) if (x := doubt(row)) is not None)
        cards = [
            self._card(n) | {"kind": items.kinds[n], "source": rows[n].get("kind_from", "picture")}
            for _, n in doubted[:MOST_DOUBTS]
        ]
        return {"count": len(doubted), "cards": cards}

    def mistakes(self, judge: Judge) -> Iterator[dict[str, Any]]:
        """Blanks that were filled in wrongly."""
        if not (questions := self._held.questions):
            return
        chosen = answer_scores(questions, judge).argmax(axis=1)
        for blank in _drawn(np.flatnonzero(chosen), "mistakes"):
            right, wrong = map(self._card, questions.answers[blank][[0, chosen[blank]]])
            yield {"rest": self._cards(questions.rest[blank]), "right": right, "chosen": wrong}
