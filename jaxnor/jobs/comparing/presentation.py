"""A comparison's figures as Markdown, LaTeX, CSV and a plot."""

import re
from collections.abc import Sequence
from pathlib import Path

import matplotlib.figure

from jaxnor.data_pipeline.files import tables
from jaxnor.data_pipeline.prepare.splits import DIRECTIONS
from jaxnor.evaluation import outfits, ranking
from jaxnor.jobs.comparing.methods import ABLATIONS
from jaxnor.jobs.comparing.statistics import TEXT_METRICS, Figure

Column = tuple[str, str, str]  # A task, a subset and a metric.
_TIME = ("training", "all", "seconds")
_RANKING = [(direction, "all", metric) for direction in DIRECTIONS for metric in ranking.METRICS]
_OUTFITS = [("outfits", "all", metric) for metric in outfits.METRICS]
_OUTFITS += [("outfits", "unseen", metric) for metric in ("fitb", "recall_at_10")]
_FINE = [("outfits", "all", metric) for metric in outfits.FINE_METRICS]
_TEXT = [("text", "all", m) for m in TEXT_METRICS]
_SUBSETS = [(d, x, m) for d in DIRECTIONS for x in ("seen", "unseen") for m in ("map", "auc")]
_PLOTTED = {
    ("outfits", "all", "auc"): "AUC",
    ("outfits", "all", "fitb"): "FITB",
    ("outfits", "all", "recall_at_10"): "Recall at 10",
    ("both", "all", "auc"): "AUC, both ways",
    ("both", "all", "map"): "MAP, both ways",
    ("text", "all", "rouge-l-f"): "ROUGE-L F",
}
_LATEX = {"\\": r"\textbackslash{}", "~": r"\~{}", "^": r"\^{}", "±": r"$\pm$"}
_LATEX |= {x: f"${x}$" for x in "<>"} | {x: "\\" + x for x in "&%$#_{}"}

TextTable = list[list[str]]  # The first is the header.


def _heading(column: Column) -> str:
    task, subset, metric = column
    if column == _TIME:
        return "Training (s)"
    name = f"Recall at {metric[-2:]}" if "recall_at_" in metric else metric.upper()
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


def _tables(figures: Sequence[Figure]) -> dict[str, TextTable]:
    """Those that have any figures, by title."""
    found = {figure[:4]: figure for figure in figures}
    methods = list(dict.fromkeys(figure.method for figure in figures))
    main = [name for name in methods if name not in ABLATIONS]
    variants = [name for name in methods if main != methods and name in (*ABLATIONS, "nor")]
    made = {}
    for title, names, columns in (
        ("Whole outfits", methods, [*_OUTFITS, _TIME]),
        ("Retrieval within fine categories", methods, _FINE),
        ("Ranking (the paper's tables 2 and 3)", main, [*_RANKING, _TIME]),
        ("Comments (table 4)", main, _TEXT),
        ("Ablations: ranking (tables 5, 7 and 8)", variants, [*_RANKING, _TIME]),
        ("Ablations: comments (table 6)", variants, _TEXT),
        ("Ranking by whether the query has a training pair", methods, _SUBSETS),
    ):
        if rows := [n for n in names if any((n, *c) in found for c in columns if c != _TIME)]:
            used = [column for column in columns if any((n, *column) in found for n in rows)]
            body = [[name, *(_cell(found.get((name, *c))) for c in used)] for name in rows]
            made[title] = [["Method", *map(_heading, used)], *body]
    return made


def _escaped(text: str) -> str:
    return re.sub(r"([|*<\\])", r"\\\1", text)


def _markdown(title: str, rows: TextTable) -> str:
    rows = [rows[0], [":--", *["--:"] * (len(rows[0]) - 1)], *rows[1:]]
    return f"## {title}\n\n" + "".join(f"| {' | '.join(map(_escaped, row))} |\n" for row in rows)


def _latex(caption: str, rows: TextTable) -> str:
    escapes = str.maketrans(_LATEX)
    header, *body = (" & ".join(cell.translate(escapes) for cell in row) + r" \\" for row in rows)
    lines = [
        r"\begin{table*}",
        rf"\caption{{{caption.translate(escapes)}}}",
        rf"\resizebox{{\textwidth}}{{!}}{{\begin{{tabular}}{{l{'r' * (len(rows[0]) - 1)}}}",
        *(r"\toprule", header, r"\midrule", *body, r"\bottomrule"),
        r"\end{tabular}}",
        r"\end{table*}",
    ]
    return "\n".join(lines) + "\n"


def _plot(figures: Sequence[Figure], path: Path) -> None:
    methods = list(dict.fromkeys(x.method for x in figures if x[1:4] in _PLOTTED))
    columns = [column for column in _PLOTTED if any(x[1:4] == column for x in figures)]
    size = 1 + 3.2 * len(columns), 1.2 + 0.28 * len(methods)
    picture = matplotlib.figure.Figure(size, layout="constrained")
    axes = picture.subplots(1, len(columns), sharey=True, squeeze=False)[0]
    for axis, column in zip(axes, columns, strict=True):
        for figure in (figure for figure in figures if figure[1:4] == column):
            row = methods.index(figure.method)
            axis.plot([100 * (figure.low or 0), 100 * (figure.high or 0)], [row, row], color="C0")
            axis.plot(100 * figure.mean, row, "o", color="C0", ms=4)
        axis.set(title=_PLOTTED[column], xlabel="%, with 95% interval")
        axis.set(yticks=range(len(methods)), yticklabels=methods, ylim=(len(methods) - 0.5, -0.5))
        axis.grid(alpha=0.25)
    picture.savefig(path, dpi=150)


def write(folder: Path, figures: Sequence[Figure], caption: str) -> str:
    """Writes results.md, .tex, .csv and .png, and returns the Markdown."""
    made = _tables(figures)
    markdown = "\n".join([_escaped(caption) + "\n", *map(_markdown, made, made.values())])
    latex = ["% Needs the packages booktabs and graphicx."]
    latex += [_latex(f"{title}. {caption}", rows) for title, rows in made.items()]
    (folder / "results.md").write_text(markdown, encoding="utf-8")
    (folder / "results.tex").write_text("\n".join(latex), encoding="utf-8")
    tables.write(folder / "results.csv", Figure._fields, figures)
    _plot(figures, folder / "results.png")
    return markdown
