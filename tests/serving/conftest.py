"""Servers on loopback, each on a thread of the test's own process."""

import contextlib
import logging
import shutil
import socket
import threading
import time
import types

import httpx
import numpy as np
import pytest
import uvicorn
from playwright.sync_api import sync_playwright

import jaxnor
from jaxnor.pretrained.text import unit
from jaxnor.serving import api
from jaxnor.serving.feedback import FeedbackFile

TOKEN = "open-sesame"
ORIGIN = "https://shop.example"
MARKUP = "<img src=x onerror=document.title='owned'>"
ATTRIBUTES = {
    "top-0002": {"title": MARKUP, "link": "javascript:document.title='owned'"},
    "bottom-0002": {"link": "https://shop.example/p/2"},
    "shoes-0002": {"link": "/p/3"},
}

logging.getLogger("jaxnor.access").setLevel(logging.WARNING)


@contextlib.contextmanager
def served(app, prefix=""):
    """A client for the application, which has the token."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        server = uvicorn.Server(uvicorn.Config(app, log_level="critical"))
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        address = f"http://127.0.0.1:{listener.getsockname()[1]}{prefix}/"
        headers = {"Authorization": f"Bearer {TOKEN}"}
        try:
            with httpx.Client(base_url=address, headers=headers, timeout=60, trust_env=False) as x:
                yield x
        finally:
            server.should_exit = True
            thread.join()


def read_words(recommender):
    """Gives a run a text tower for which "like ID" is that item's picture. Others are blank."""
    features = recommender.run.trained.features
    own = recommender.run.items

    def text(texts, keep=True):
        numbers = np.array([own.numbers.get(each.split()[-1], -1) for each in texts])
        return unit(features.raw(own.items(numbers))["summary"]) * (numbers >= 0)[:, None]

    vars(features).update(text=text, _tagger=None)


@pytest.fixture(scope="package")
def shop(outfits_run, tmp_path_factory):
    """A whole-outfit run with every option: a token, a prefix, an origin and feedback."""
    root = tmp_path_factory.mktemp("shop")
    run = shutil.copytree(outfits_run, root / "own" / "run")  # Verdicts and events go into it.
    index = shutil.copytree(next(run.glob("model-*/items")), root / "index")
    recommender = jaxnor.Recommender(run, index=index, serving=True)
    recommender.update(ATTRIBUTES)
    read_words(recommender)
    options = {
        "prefix": "/looks",
        "origins": [ORIGIN],
        "feedback": FeedbackFile(root / "saved.csv"),
    }
    app = api.create(recommender, TOKEN, **options)
    with served(app, "/looks") as http:
        files = {"run": run, "index": index, "feedback": root / "saved.csv"}
        yield types.SimpleNamespace(app=app, http=http, **files)


@pytest.fixture
def no_rules_after(shop):
    """For a test whose verdicts would change the answers of others."""
    yield
    (shop.run / "rules.toml").unlink(missing_ok=True)
    shop.app.state.service.read_rules()


def until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.fixture(scope="package")
def browser():
    names = ("chromium", "chromium-browser", "google-chrome")
    if not (program := next(filter(None, map(shutil.which, names)), None)):
        pytest.skip("Chromium is not on PATH")
    with sync_playwright() as playwright:
        flags = ["--disable-gpu", "--disable-quic"]
        yield playwright.chromium.launch(executable_path=program, args=flags)
