"""What sells: the rates of clicks and additions to the cart, by model, and the best looks."""

import collections
import re
from pathlib import Path
from typing import Any

from scipy.stats import binomtest

from jaxnor.data_pipeline.files.folders import replacing
from jaxnor.jobs import html
from jaxnor.storage import events
from jaxnor.storage.run_folder import RunFolder

BEST = 10  # Looks.
_SECTION = re.compile(r'<section id="sales">.*?</section>\s*', re.DOTALL)


def sales(workdir: str | Path) -> dict[str, Any]:
    """Counts the logged events, and brings their section of the run's report up to date."""
    run = RunFolder(workdir)
    run.config()
    found = _counted(run.events)
    if found["models"] and run.report.exists():
        report = _SECTION.sub("", run.report.read_text(encoding="utf-8"))
        top, heading, rest = report.partition("<h2>")
        section = html.filled("sales.html.jinja", **found)
        with replacing(run.report) as scratch:
            scratch.write_text(f"{top}{section}\n{heading}{rest}", encoding="utf-8")
    return found


def _counted(folder: Path) -> dict[str, Any]:
    by_model = collections.defaultdict[str, collections.Counter[str]](collections.Counter)
    by_look = collections.defaultdict[str, collections.Counter[str]](collections.Counter)
    days: dict[str, tuple[str, str]] = {}
    added: dict[str, dict[str, None]] = {}
    for day, event in events.read(folder):
        by_model[event.model][event.type] += 1
        by_look[event.look][event.type] += 1
        days[event.model] = days.get(event.model, (day,))[0], day
        if event.type == "add":
            added.setdefault(event.look, {}).update(dict.fromkeys(event.items))
    best = sorted(added, key=lambda look: (-by_look[look]["add"], look))[:BEST]
    return {
        "models": [
            {"model": model, "from": days[model][0], "to": days[model][1], **_rates(counts)}
            for model, counts in by_model.items()
        ],
        "looks": [{"look": x, "added": list(added[x]), **_rates(by_look[x])} for x in best],
    }


def _rates(counts: collections.Counter[str]) -> dict[str, Any]:
    """Each rate is for a view, with Wilson's 95% interval. It is None without views."""
    views = counts["view"]
    found: dict[str, Any] = {"views": views}
    for name in ("click", "add"):
        found |= {f"{name}s": counts[name], f"{name}_rate": None, f"{name}_interval": None}
        if views:
            test = binomtest(min(counts[name], views), views)
            found[f"{name}_rate"] = float(test.statistic)
            found[f"{name}_interval"] = list(map(float, test.proportion_ci(method="wilson")))
    return found
