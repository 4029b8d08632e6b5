"""A comparison's figures as Markdown, LaTeX, CSV and a plot."""

import re
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

import matplotlib.figure

from jaxnor.data_pipeline.files import tables
from jaxnor.data_pipeline.prepare.splits import DIRECTIONS
from jaxnor.evaluation import bleu, outfits, ranking
from jaxnor.jobs.comparing.statistics import TEXT_METRICS, Figure

Column = tuple[str, str, str]  # A task, a subset and a metric.
_TIME = ("training", "all", "seconds")
_RANKING = [(direction, "all", metric) for direction in DIRECTIONS for metric in ranking.METRICS]
_OUTFITS = [("outfits", "all", metric) for metric in outfits.METRICS]
_OUTFITS += [("outfits", "unseen", metric) for metric in ("fitb", "recall_at_10")]
_TEXT = [("text", "all", m) for m in (*TEXT_METRICS, *(f"bleu-{n}" for n in bleu.ORDERS))]
_SUBSETS = [
    (d, subset, m) for d in DIRECTIONS for subset in ("seen", "unseen") for m in ("map", "auc")
]
_LATEX = {
    "\\": r"\textbackslash{}",
    "<": "$<$",
    ">": "$>$",
    "±": r"$\pm$",
    "~": r"\~{}",
    "^": r"\^{}",
}


class Table(NamedTuple):
    """The first row is the header."""

    title: str
    rows: list[list[str]]


def _heading(column: Column) -> str:
    task, subset, metric = column
    if column == _TIME:
        return "Training (s)"
    name = "Recall at 10" if metric == "recall_at_10" else metric.upper()
    if task == "outfits":
        return name + ", unseen item" * (subset == "unseen")
    return " ".join([task.capitalize()] * (task != "text") + [subset] * (subset != "all") + [name])


def _cell(figure: Figure | None) -> str:
    if figure is None:
        return ""
    if figure.low is None or figure.high is None:
        return f"{figure.mean:.0f}"
    mark = "*" * (figure.p_value is not None and figure.p_value < 0.05)
    return f"{100 * figure.mean:.1f} ± {50 * (figure.high - figure.low):.1f}{mark}"


def _tables(figures: Sequence[Figure], ablations: Collection[str]) -> list[Table]:
    found = {figure[:4]: figure for figure in figures}
    methods = list(dict.fromkeys(figure.method for figure in figures))
    main = [name for name in methods if name not in ablations]
    variants = [name for name in methods if ablations and (name in ablations or name == "nor")]
    made = []
    for title, names, columns in (
        ("Whole outfits", methods, [*_OUTFITS, _TIME]),
        ("Ranking (the paper's tables 2 and 3)", main, [*_RANKING, _TIME]),
        ("Comments (table 4)", main, _TEXT),
        ("Ablations: ranking (tables 5, 7 and 8)", variants, [*_RANKING, _TIME]),
        ("Ablations: comments (table 6)", variants, _TEXT),
        ("Ranking by whether the query has a training pair", methods, _SUBSETS),
    ):
        rows = [n for n in names if any((n, *c) in found for c in columns if c != _TIME)]
        used = [column for column in columns if any((n, *column) in found for n in rows)]
        body = [[name, *(_cell(found.get((name, *c))) for c in used)] for name in rows]
        made += [Table(title, [["Method", *map(_heading, used)], *body])] if rows else []
    return made


def _markdown(table: Table) -> str:
    rows = [[re.sub(r"([|*<\\])", r"\\\1", cell) for cell in row] for row in table.rows]
    rows.insert(1, [":--", *["--:"] * (len(rows[0]) - 1)])
    return f"## {table.title}\n\n" + "".join(f"| {' | '.join(row)} |\n" for row in rows)


def _latex(table: Table, caption: str) -> str:
    def text(cell: str) -> str:
        return re.sub(r"[\\<>±~^&%$#_{}]", lambda m: _LATEX.get(m[0], "\\" + m[0]), cell)

    header, *body = (" & ".join(map(text, row)) + r" \\" for row in table.rows)
    lines = [
        r"\begin{table*}",
        rf"\caption{{{text(f'{table.title}. {caption}')}}}",
        rf"\resizebox{{\textwidth}}{{!}}{{\begin{{tabular}}{{l{'r' * (len(table.rows[0]) - 1)}}}",
        *(r"\toprule", header, r"\midrule", *body, r"\bottomrule"),
        r"\end{tabular}}",
        r"\end{table*}",
    ]
    return "\n".join(lines) + "\n"


def _plot(figures: Sequence[Figure], path: Path) -> None:
    titles = {"auc": "AUC, both ways", "map": "MAP, both ways", "rouge-l-f": "ROUGE-L F"}
    tasks: tuple[str, ...] = ("both", "text")
    if any(figure.task == "outfits" for figure in figures):
        titles, tasks = {"auc": "AUC", "fitb": "FITB", "recall_at_10": "Recall at 10"}, ("outfits",)
    shown = [f for f in figures if f.task in tasks and f.subset == "all" and f.metric in titles]
    methods = list(dict.fromkeys(figure.method for figure in shown))
    metrics = [metric for metric in titles if any(figure.metric == metric for figure in shown)]
    picture = matplotlib.figure.Figure(
        (1 + 3.2 * len(metrics), 1.2 + 0.28 * len(methods)), layout="constrained"
    )
    for axis, metric in zip(
        picture.subplots(1, len(metrics), sharey=True, squeeze=False)[0], metrics, strict=True
    ):
        for figure in (figure for figure in shown if figure.metric == metric):
            row = methods.index(figure.method)
            axis.plot([100 * (figure.low or 0), 100 * (figure.high or 0)], [row, row], color="C0")
            axis.plot(100 * figure.mean, row, "o", color="C0", ms=4)
        axis.set(
            title=titles[metric], xlabel="%, with 95% interval", ylim=(len(methods) - 0.5, -0.5)
        )
        axis.set_yticks(range(len(methods)), methods)
        axis.grid(alpha=0.25)
    picture.savefig(path, dpi=150)


def write(folder: Path, figures: Sequence[Figure], ablations: Collection[str], caption: str) -> str:
    """Writes results.md, .tex, .csv and .png, and returns the Markdown."""
    made = _tables(figures, ablations)
    markdown = "\n".join(
        [caption.replace("<", r"\<").replace("*", r"\*") + "\n", *map(_markdown, made)]
    )
    latex = "\n".join(
        ["% Needs the packages booktabs and graphicx.", *(_latex(t, caption) for t in made)]
    )
    (folder / "results.md").write_text(markdown, encoding="utf-8")
    (folder / "results.tex").write_text(latex, encoding="utf-8")
    tables.write(folder / "results.csv", Figure._fields, figures)
    _plot(figures, folder / "results.png")
    return markdown
