from pathlib import Path

import pytest

import jaxnor
from jaxnor.data_pipeline.files.folders import local_path
from tests import support

URL = "gs://bucket/run"


@pytest.mark.parametrize(
    "words",
    [
        "--config nor --workdir",
        "--config nor --data",
        "--config nor --init-from",
        "--config",
        "compare --workdir",
        "demo --out",
        "evaluate --workdir",
        "export --workdir run --out",
        "import mango --out new",
        "serve --workdir run --index",
    ],
)
def test_a_url_in_a_flag_is_refused(words, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    status, _, error = support.cli(capsys, *words.split(), URL)
    assert status == 2
    assert f"{URL} is a URL" in error and "gcsfuse" in error
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize("url", [URL, Path(URL), "s3://bucket", "HTTPS://example.invalid/run"])
def test_a_url_in_an_argument_is_refused(url, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for call in (
        lambda: jaxnor.train(workdir=url),
        lambda: jaxnor.train(data=url),
        lambda: jaxnor.train(init_from=url),
        lambda: jaxnor.compare(url),
        lambda: jaxnor.compare("study", data=url),
        lambda: jaxnor.evaluate(url),
        lambda: jaxnor.Recommender(url),
        lambda: jaxnor.Editor(url),
    ):
        with pytest.raises(jaxnor.InputError, match="is a URL"):
            call()
    monkeypatch.setenv("JAXNOR_CACHE", str(url))
    with pytest.raises(jaxnor.InputError, match="is a URL"):
        jaxnor.train()
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize("path", ["nor:wlf", "runs/12:30/a", "/mnt/gs:/bucket", "C:/runs"])
def test_a_path_may_hold_a_colon(path):
    assert local_path(path) == Path(path)
