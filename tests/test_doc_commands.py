"""The commands of the README and of the walk-through run, in order, on small stand-ins."""

import json
import re
import shlex
import shutil

import pytest
import uvicorn
from fastapi.testclient import TestClient

from tests import support


def commands(page):
    """Each line of an `sh` block, and each line after a prompt in a `console` block."""
    text = (support.ROOT / page).read_text().replace("\\\n", " ")
    for kind, block in re.findall(r"(?ms)^```(sh|console)\n(.*?)^```", text):
        lines = block.splitlines() if kind == "sh" else re.findall(r"(?m)^\$ (.*)", block)
        yield from filter(None, (shlex.split(line, comments=True) for line in lines))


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
        while re.fullmatch(r"EXTRAS=\S+|scripts/env", words[0]) and words[1:] != ["bash"]:
            words = words[1:]
        if words[0].startswith("scripts/"):  # The tests themselves, or a shell.
            return (support.ROOT / words[0]).stat().st_mode & 0o100
        if words[0] == "curl":
            with TestClient(apps.pop()) as client:
                route = words[1].removeprefix("http://127.0.0.1:8000")
                return client.post(route, json=json.loads(words[3])).raise_for_status().json()
        flags = words[{"jaxnor": 1, "python": 3}[words[0]] :]
        if flags[0] == "--config":
            small = support.small_outfits(backbone) if "outfits" in flags[1] else support.LEARNED
            flags += support.flags(small)
        status, out, err = support.cli(capsys, *flags, *["--port", "0"] * (flags[0] == "serve"))
        assert status == 0, err
        return out

    return answer


@pytest.mark.parametrize("page", ["README.md", "docs/walkthrough.md"])
def test_every_command_runs_and_answers(reader, page):
    listed = list(commands(page))
    assert len(listed) >= 5
    for words in listed:
        assert reader(words), words
