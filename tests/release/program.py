"""A user's program for release 0.1.0: all that its docs/api.md and docs/serving.md offer.

It runs in a copy of tests/data/format-1, whose answers.json holds what the release gave for each
part. It uses only the public interface. Never change a part to suit later code.
"""

import base64
import contextlib
import csv
import io
import json
import queue
import shutil
import threading
from pathlib import Path
from unittest import mock

import flax.linen as nn
import httpx
import jax
import jax.numpy as jnp
import numpy as np
import pyarrow.parquet
import safetensors.numpy
import uvicorn
from PIL import Image

import jaxnor
import jaxnor.main

TOP, BOTTOM = "top-0001", "bottom-0005"
PHOTO = Path("catalogue/images/top-0003.jpg")
PAIRS = [(TOP, BOTTOM), ("top-0007", "bottom-0002")]
TEXTS = [{"candidate": "love the red skirt", "references": ["a red skirt", "love it"]}]
SMALL = {"data.picture_size": 8, "data.max_words": 6, "train.batch_size": 8, "train.epochs": 1}
CONFIG_FILE = """
import jaxnor.config


def get_config():
    config = jaxnor.config.defaults()
    config.model.update(channels=2, pool=4, item_width=4, match_width=8)
    config.model.update(word_width=4, state_width=4)
    config.train.min_epochs = 3
    config.optimiser.learning_rate = 10 * jaxnor.config.load("nor").optimiser.learning_rate
    return jaxnor.config.override(config, {"data.picture_size": 8, "data.max_words": 6})
"""
TRAINING = (
    "--config mine.py --data catalogue --config.train.batch_size=8 --config.train.epochs 3 "
    "--workdir"
)
PARTS = {}


class Sided(jaxnor.OutfitModel):
    """Its scores and its loss change if it is told the wrong side, row or popularity."""

    def setup(self):
        self.tower, self.sides = nn.Dense(4), nn.Embed(2, 4)

    def embed(self, inputs, rows, is_top):
        colour = inputs["pictures"].mean(axis=(1, 2)) / 255
        facts = jnp.stack([inputs["popularity"] / 4, rows < self.spec.items], axis=1)
        side = self.sides(jnp.where(is_top, 1, 0))
        return jaxnor.Items.of(self.tower(jnp.hstack([colour, facts])) + side)

    def prepare(self, items, is_top):
        return jaxnor.Items(regions=items.regions, vector=items.vector + (0.5 if is_top else 0))

    def match(self, top, bottom):
        return jaxnor.Match(score=top.vector @ jnp.tanh(bottom.vector))

    def matching_losses(self, positive, negative, batch):
        weight = batch.negative_weight * jnp.where(batch.negative_is_top, 2, 1)
        return {"matching": (jax.nn.softplus(negative - positive) * weight).sum()}


def part(function):
    PARTS[function.__name__] = function
    return function


def plain(value):
    """As JSON holds it. A long array is kept as its shape and a few entries."""
    if isinstance(value, np.ndarray | np.generic):
        some = np.ravel(value)[:: 1 + value.size // 12].tolist()
        return {"shape": list(value.shape), "dtype": str(value.dtype), "some": some}
    if isinstance(value, Image.Image):
        return {"size": list(value.size), "mode": value.mode}
    if isinstance(value, bytes):
        return Image.open(io.BytesIO(value)).format
    if isinstance(value, dict):
        return {name: plain(x) for name, x in value.items()}
    if isinstance(value, list | tuple):
        return [plain(x) for x in value]
    return plain(vars(value)) if hasattr(value, "__dict__") else value


def run(line):
    """A command's status, standard output and standard error."""
    with (
        contextlib.redirect_stdout(io.StringIO()) as out,
        contextlib.redirect_stderr(io.StringIO()) as err,
    ):
        status = jaxnor.main.main(line.split())
    return status, out.getvalue(), err.getvalue()


def output(line):
    status, out, err = run(line)
    assert status == 0, err
    return out


def table(text):
    def cell(text):
        with contextlib.suppress(ValueError):
            return float(text)
        return text

    return [{k: cell(x) for k, x in row.items()} for row in csv.DictReader(text.splitlines())]


def read(path):
    return json.loads(Path(path).read_text(encoding="utf-8"))


def outcome(workdir):
    """What training left: its curves, its metrics and its weights."""
    record = read(f"{workdir}/run.json")
    weights = safetensors.numpy.load_file(f"{workdir}/{record['model']}/weights.safetensors")
    progress = {name: record["progress"][name] for name in ("step", "best_step", "epochs")}
    return progress | {
        "last_losses": record["progress"]["losses"][-1],
        "test": read(f"{workdir}/metrics.json")["test"],
        "weights": {name: [float(x.sum()), float(np.abs(x).sum())] for name, x in weights.items()},
    }


def pictures_folder(name, *kinds):
    for kind, number in np.ndindex(len(kinds), 2):
        folder = Path(name, f"{kinds[kind]}s" * (len(kinds) > 1))
        folder.mkdir(parents=True, exist_ok=True)
        source = f"catalogue/images/{kinds[kind]}-000{number}.jpg"
        shutil.copy(source, folder / f"{name}-{kinds[kind]}-{number}.jpg")
    return name


def uncommented():
    """The catalogue of the NOR+ run, which learned from templates."""
    return shutil.copytree("catalogue", "uncommented", ignore=shutil.ignore_patterns("comments*"))


def mask():
    """A top above pants, in ATR's labels."""
    width, height = Image.open("figure.jpg").size
    labels = np.zeros((height, width), np.uint8)
    labels[height // 4 : height // 2, width // 3 : -width // 3] = 4
    labels[height // 2 : -height // 8, width // 3 : -width // 3] = 6
    Image.fromarray(labels).save("mask.png")
    return "mask.png"


@part
def recommender():
    shop = jaxnor.Recommender("plus", index="plus-index", rerank=0)
    best = shop.recommend(top=TOP, k=20, comments=False)
    return {
        "comment_source": shop.comment_source,
        "by id": best,
        "by path": shop.recommend(top=str(PHOTO), k=3, where={"type": ["jeans", "skirt"]}),
        "by bytes": shop.recommend(top=PHOTO.read_bytes() + b"\0", k=2),
        "among": shop.recommend(bottom=BOTTOM, among=pictures_folder("new", "top")),
        "score": [shop.score(PAIRS), shop.score(PAIRS, data="catalogue")],
        "comment": [(float(x), text) for x, text in shop.comment(PAIRS, data="catalogue")],
        "explain": [shop.explain(TOP, each.id) for each in (best[0], best[-1])],
        "swap": shop.swap(TOP, best[-1].id, change=0.5),
    }


@part
def two_stages():
    return jaxnor.Recommender("plus", rerank=2).recommend(bottom=BOTTOM, k=2, comments=False)


@part
def evaluation():
    Path("texts.json").write_text(json.dumps(TEXTS))
    compared = "comparison/runs/nor_lf/seed-0"
    return {
        "evaluate": jaxnor.evaluate("plus", strict_ties=False),
        "command": json.loads(output(f"evaluate --workdir {compared} --strict-ties")),
        "editor": json.loads(output("evaluate --workdir editor"))["test"]["classifier"],
        "texts": [jaxnor.score_text(TEXTS), json.loads(output("score-text texts.json"))],
    }


@part
def own_model():
    earlier = "comparison/runs/mine/seed-0"
    Path("mine.py").write_text(CONFIG_FILE)
    metrics = jaxnor.train(
        "mine.py",
        data="catalogue",
        workdir="next",
        overrides=SMALL | {"seed": 1},
        init_from=earlier,
        model=Sided,
    )
    shop = jaxnor.Recommender(earlier, model=Sided)
    return {
        "train": [metrics == read("next/metrics.json"), outcome("next")],
        "evaluate": jaxnor.evaluate(earlier, model=Sided),
        "recommend": [shop.recommend(top=PHOTO, k=3), shop.recommend(bottom=BOTTOM, k=3)],
        "comment_source": shop.comment_source,
    }


@part
def stopped_run():
    """It was stopped within its second epoch. The answer is from a run that never stopped."""
    Path("mine.py").write_text(CONFIG_FILE)
    output(f"{TRAINING} stopped")
    return outcome("stopped")


@part
def longer_nor_plus():
    settings = dict(read("plus-settings.json"), **{"train.epochs": 13})
    jaxnor.train("nor_plus", data=uncommented(), workdir="plus", overrides=settings)
    return outcome("plus")


@part
def comparison():
    """Its runs have no checkpoints, and nothing is left to train."""
    markdown = jaxnor.compare(
        "comparison",
        data="catalogue",
        methods=["random", "colour", "pop", "frequent", "nor_lf"],
        seeds=1,
        reference="pop",
        overrides=SMALL | {"model.item_width": 4, "model.match_width": 8},
        own={"mine": Sided},
    )
    rows = table(Path("comparison/results.csv").read_text())
    figures = {
        " ".join(row[x] for x in ("method", "task", "subset", "metric")): row["mean"]
        for row in rows
        if row["method"] == "frequent" or row["metric"] == "auc"
    }
    flags = "--methods pop,backdrop --seeds 1 --reference pop --config.data.picture_size=8"
    printed = output(f"compare --workdir other --data catalogue {flags}")
    return {"figures": figures, "named": ["| mine |" in markdown, "| backdrop |" in printed]}


@part
def queries():
    Path("pairs.csv").write_text("\n".join(map(",".join, [("top", "bottom"), *PAIRS])))
    search = "--workdir plus --index plus-index --rerank 1000"
    among = f"--among {pictures_folder('new', 'top')}"
    scoring = "score --workdir run --pairs pairs.csv"
    swap = f"swap --workdir run --top {TOP} --bottom {BOTTOM} --change 1 --json"
    return {
        "where": json.loads(output(f"recommend {search} --top {PHOTO} --where type=skirt --json")),
        "among": json.loads(output(f"recommend --workdir run --bottom {BOTTOM} {among} --json")),
        "score": table(output(scoring)),
        "comments": table(output(f"{scoring} --data catalogue --comments --spreadsheet")),
        "swap": json.loads(output(swap)),
    }


@part
def indexes():
    """Goes on with the release's index, and starts one."""
    stored, fresh = "index --workdir run --out index", "index --workdir run --out fresh"
    output(f"{stored} --data {pictures_folder('sorted', 'top', 'bottom')}")
    output(f"{stored} --remove top-0000 bottom-0000")
    output("export --workdir run --index index --k 1 --out all.parquet")
    output(f"{fresh} --data {pictures_folder('loose', 'bottom')} --kind bottom")
    output(f"{fresh} --data sorted --prune")
    output("export --workdir run --index fresh --k 10 --out all.csv")
    parquet = pyarrow.parquet.read_table("all.parquet").to_pylist()
    return {
        "parquet": {row["query"]: row for row in parquet},
        "csv": table(Path("all.csv").read_text()),
    }


@part
def edits():
    found = jaxnor.Editor("editor").edit(
        Path("figure.jpg").read_bytes(), mask=mask(), garment="pants", change="texture", steps=4
    )
    output("edit --workdir editor --photo figure.jpg --mask mask.png --out out")
    return {
        "python": [found, found.save("saved")],
        "command": read("out/edit.json"),
        "files": {path.name: True for path in sorted(Path("out").iterdir())},
    }


@part
def catalogues():
    output("demo --out drawn --items 8 --pairs 6")
    output("demo --out figures --figures 1")
    output("import table drawn/pairs.csv --images drawn/images --out imported")
    files = [x for name in ("drawn", "figures") for x in sorted(Path(name).rglob("*.*"))]
    return {
        "files": {path.as_posix(): True for path in files},
        "pairs": table(Path("imported/pairs.csv").read_text()),
    }


@part
def refusals():
    try:
        jaxnor.Recommender("absent")
    except jaxnor.InputError as error:
        message = str(error)
    status, out, err = run("evaluate --workdir absent")
    failure = run("demo --out figure.jpg/inside --items 8 --pairs 6")[0]
    return {"bad input": [status, out, message in err], "failure": failure}


@contextlib.contextmanager
def serving(flags):
    """`jaxnor serve` on a thread, with a client for its port on loopback."""
    started, serve = queue.SimpleQueue(), uvicorn.Server.run

    def noted(server, sockets):
        started.put((server, sockets[0].getsockname()[1]))
        serve(server, sockets)

    def command():
        try:
            jaxnor.main.main(f"serve --host 127.0.0.1 --port 0 {flags}".split())
        finally:
            started.put(None)

    thread = threading.Thread(target=command, daemon=True)
    with mock.patch.object(uvicorn.Server, "run", noted):
        thread.start()
        server, port = started.get()
    try:
        with httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=99, trust_env=False) as http:
            yield http
    finally:
        server.should_exit = True
        thread.join()


@part
def server():
    flags = "--workdir plus --index plus-index --edit-workdir editor --token SECRET --queue 8"
    photo, pair = PHOTO.read_bytes(), {"top": TOP, "bottom": BOTTOM}
    encoded = {"picture": base64.b64encode(photo).decode()}
    with serving(flags) as http:
        refused = [http.get("/api/items?kind=top")]
        found = {path: http.get(path).headers["content-type"] for path in ("/", "/docs")}
        http.headers["Authorization"] = "Bearer SECRET"

        def post(path, body):
            given = {"content" if isinstance(body, bytes) else "json": body}
            return http.post(f"/api/{path}", **given)

        refused += [post("recommend", x) for x in ({"top": "absent"}, {"top": TOP, "k": 101})]
        refused += [post("explain", bytes(13 * 2**20))]
        where = {"bottom": BOTTOM, "k": 2, "where": {"pattern": "plain"}, "comments": False}
        explained = post("explain", pair | {"top": encoded}).json()
        edit = post("edit?garment=top&change=shape", Path("figure.jpg").read_bytes()).json()
        for step in edit["steps"]:
            step["picture"] = base64.b64decode(step["picture"])
        routes = http.get("/openapi.json").json()["paths"]
        return found | {
            "routes": {path: dict.fromkeys(methods, True) for path, methods in routes.items()},
            "recommend": [post("recommend", x).json() for x in ({"top": encoded, "k": 3}, where)],
            "picture": post("recommend/picture?kind=top&k=3", photo).json(),
            "explain": {k: np.array(x) if "attention" in k else x for k, x in explained.items()},
            "swap": post("swap", pair | {"change": 1}).json(),
            "edit": {
                "garment": edit["garment"],
                "score_before": edit["score_before"],
                "photo": base64.b64decode(edit["photo"]),
                "steps": edit["steps"][::9],
                "inventory": set(edit["steps"][0]["nearest"]) <= edit["inventory"].keys(),
            },
            "items": http.get("/api/items?kind=top&contains=plain&offset=1&limit=2").json(),
            "thumbnail": http.get(f"/api/thumbnail?id={TOP}").content,
            "health": http.get("/health").json(),
            "refused": [(x.status_code, list(x.json())) for x in refused],
        }
