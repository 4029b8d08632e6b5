"""The docs' worked example, in an empty folder beside an installed wheel."""

import os
import re
import shutil
import subprocess
import sys

import httpx

from tests import support

PACKAGED = "jaxnor data_pipeline experiments pyproject.toml setup.cfg README.md LICENSE".split()


def installed(root):
    source = root / "source"
    rest = lambda folder, names: set(names) - set(PACKAGED) if folder == str(support.ROOT) else ()  # noqa: E731
    shutil.copytree(support.ROOT, source, symlinks=True, ignore=rest)
    pip = [sys.executable, "-m", "pip", "--quiet"]
    offline = ["--no-deps", "--no-index"]
    subprocess.run(
        [*pip, "wheel", *offline, "--no-build-isolation", "-w", root, source], check=True
    )
    subprocess.run(
        [*pip, "install", *offline, "-t", root / "site", *root.glob("*.whl")], check=True
    )
    shutil.rmtree(source)
    return root / "site"


def test_the_worked_example_trains_is_compared_and_answers_over_http(
    tmp_path, looks_wardrobe, backbone
):
    site = installed(tmp_path)
    (folder := tmp_path / "empty").mkdir()
    page = (support.ROOT / "docs" / "own-models.md").read_text()
    [example] = re.findall(r'(?ms)^```python\n("""OutfitTransformer.*?)^```', page)
    (folder / "mine.py").write_text(example)
    options = {"cwd": folder, "env": os.environ | {"PYTHONPATH": str(site)}, "text": True}
    program = [sys.executable, site / "bin" / "jaxnor"]
    shared = {"backbone.name": backbone, "data.picture_size": 28, "evaluation.anchors": 2}
    own = {"model.width": 16, "model.heads": 2, "model.layers": 1, "train.batch_size": 32}
    own |= {"optimiser.learning_rate": 0.01, "optimiser.average": 0.5, "train.epochs": 8}

    def jaxnor(*flags):
        flags = [*flags, "--data", looks_wardrobe, *support.flags(shared)]
        done = subprocess.run([*program, *flags], capture_output=True, **options)
        assert done.returncode == 0, done.stderr
        return done

    trained = jaxnor("--config", "mine.py", "--workdir", "mine", *support.flags(own))
    assert "Training OutfitTransformer" in trained.stderr
    assert "on 2 cpu device(s)" in trained.stderr
    assert (folder / "mine" / "report.html").exists()

    flags = support.flags({f"mine:{name}": x for name, x in own.items()})
    methods = ["--seeds", "1", "--methods", "random", "mine.py"]
    table = jaxnor("compare", "--workdir", "table", *methods, *flags).stdout
    aucs = {x: float(re.search(rf"\| {x} \| ([\d.]+)", table)[1]) for x in ("random", "mine")}
    assert aucs["mine"] > max(65, aucs["random"])

    (folder / "mine.py").unlink()
    command = [*program, "serve", "--workdir", "mine", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, **options) as server:
        try:
            ready = next(line for line in server.stdout if line.startswith("Ready at"))
            with httpx.Client(base_url=ready.split()[-1], trust_env=False, timeout=60) as http:
                [look] = http.post("api/complete", json={"items": ["top-0002"], "k": 1}).json()
                assert {"top", "bottom", "shoes"} <= {x["kind"] for x in look["items"]}
                assert "app.js" in http.get("").text
                assert (site / "jaxnor" / "serving" / "page" / "app.js").exists()
        finally:
            server.terminate()
