"""Every relative link in the docs leads to a file, and to a heading if it names one."""

import re
from urllib.parse import unquote, urlsplit

import pytest

from tests.support import ROOT

PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]


def prose(page):
    return re.sub(r"(?ms)^ *```.*?^ *```", "", page.read_text(encoding="utf-8"))


def anchors(page):
    """As GitHub makes them. A repeated heading gets a number."""
    headings = re.findall(r"(?m)^#+ +(.*)", prose(page))
    names = [re.sub(r"[^\w -]", "", x.strip().lower()).replace(" ", "-") for x in headings]
    return {x + f"-{n}" * bool(n) for x in names for n in range(names.count(x))}


def broken(page):
    for link in re.findall(r"\]\(([^)\s]+)", prose(page)):
        scheme, _, path, _, anchor = urlsplit(link)
        target = page.parent / unquote(path) if path else page
        if not scheme and not (target.exists() and (not anchor or anchor in anchors(target))):
            yield link


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_resolves(page):
    assert list(broken(page)) == []


def test_a_missing_file_or_heading_is_found(tmp_path):
    page = tmp_path / "a.md"
    page.write_text(
        "# It's `NOR+`?\n```sh\n# Code\n[x](code.md)\n```\n"
        "[1](#its-nor) [2](a.md#code) ![3](b.png) [4](https://example.com/c.md) [5](a.md)\n"
    )
    assert list(broken(page)) == ["a.md#code", "b.png"]
