"""The commands of the README and of the walk-through run, in order, on small stand-ins."""

import json
import os
import re
import shlex
import shutil

import pytest
import uvicorn
from fastapi.testclient import TestClient

from tests import support

# What may differ from one run to another, and what stands for it.
VARIES = {
    r"(?<=%: )an? [a-z ]+\. [A-Z].*\.$": "VERDICT. REASON.",
    r"^ +[A-Z][a-z ,:-]+\.$": "SENTENCE.",
    r"[a-z]+-\d{4}": "ID",
    r"ID( +ID)+": "IDS",
    r"[-+]?\d+\.\d{5,}": "FLOAT",
    r"[-+]?(?<![.\d])\d+": "9",
    r"\d": "9",
    r" +weakest$": "",
    r" +": " ",
}


def commands(page):
    """Each line of an `sh` block or after a `console` block's prompt, with the output shown."""
    text = (support.ROOT / page).read_text().replace("\\\n", " ")
    for kind, block in re.findall(r"(?ms)^```(sh|console)\n(.*?)^```", text):
        entries = block.splitlines() if kind == "sh" else re.split(r"(?m)^\$ ", block)
        for entry in entries:
            line, _, shown = entry.partition("\n")
            if words := shlex.split(line, comments=True):
                yield words, shown


def shape(output):
    """Its lines, with their words, columns and decimal places but without their values."""
    for pattern, stand_in in VARIES.items():
        output = re.sub(pattern, stand_in, output, flags=re.MULTILINE)
    return [line.strip() for line in output.splitlines()]


@pytest.fixture
def reader(tmp_path, monkeypatch, capsys, backbone, wardrobe, looks_wardrobe, run, outfits_run):
    """Runs a command as a reader would. The demos are the tests' small ones, already trained."""
    apps = []
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("jaxnor.data_pipeline.demo.looks.cached", lambda _: looks_wardrobe)
    monkeypatch.setattr("jaxnor.data_pipeline.demo.wardrobe.cached", lambda _: wardrobe)
    # That would close Abseil's log handler, and with it the stream that pytest captures.
    monkeypatch.setattr(uvicorn.Config, "configure_logging", lambda _: None)
    monkeypatch.setattr(uvicorn.Server, "run", lambda server, _: apps.append(server.config.app))
    for name, trained in (("outfits", outfits_run), ("nor", run)):
        shutil.copytree(trained, tmp_path / "runs" / f"{name}-demo")

    def answer(words):
        """The standard output, and the standard error."""
        while re.fullmatch(r"EXTRAS=\S+|scripts/env", words[0]) and words[1:] != ["bash"]:
            words = words[1:]
        if words[0].startswith("scripts/"):  # The tests themselves, or a shell.
            assert os.access(support.ROOT / words[0], os.X_OK)
            return "It can be run.", ""
        if words[0] == "curl":
            with TestClient(apps.pop()) as client:
                route = words[1].removeprefix("http://127.0.0.1:8000")
                return client.post(route, json=json.loads(words[3])).raise_for_status().text, ""
        flags = words[{"jaxnor": 1, "python": 3}[words[0]] :]
        if flags[0] == "--config":
            small = support.small_outfits(backbone) if "outfits" in flags[1] else support.LEARNED
            flags += support.flags(small)
        status, out, err = support.cli(capsys, *flags, *["--port", "0"] * (flags[0] == "serve"))
        assert status == 0, err
        return out, err

    return answer


@pytest.mark.parametrize(("page", "outputs"), [("README.md", 0), ("docs/walkthrough.md", 6)])
def test_every_command_answers_in_the_shape_that_is_shown(reader, page, outputs):
    listed = list(commands(page))
    assert len(listed) >= 5
    assert sum(bool(shown) for _, shown in listed) >= outputs
    for words, shown in listed:
        out, err = reader(words)
        assert out.strip(), words
        if shown:
            notes = shape(err)
            assert shape(out) == [line for line in shape(shown) if line not in notes], words
            assert out.count("weakest\n") == shown.count("weakest\n")
