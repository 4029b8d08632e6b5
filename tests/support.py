"""Small settings, catalogues and backbones, and ways to call the program."""

import base64
import contextlib
import csv
import functools
import io
import json
import logging
import os
import re
import shutil
import struct
import subprocess
import sys
import zlib
from pathlib import Path
from unittest import mock

import numpy as np
import pillow_heif
import pytest
import safetensors.numpy
from PIL import Image

import jaxnor
from jaxnor import config as configs
from jaxnor import main

ROOT = Path(__file__).parents[1]
DATA = Path(__file__).parent / "data"
SMALL = {
    "data.picture_size": 16,
    "data.max_words": 10,
    "model.pool": 8,
    "model.channels": 8,
    "model.item_width": 24,
    "model.match_width": 48,
    "model.word_width": 12,
    "model.state_width": 32,
    "model.latent_factors": True,
    "optimiser.learning_rate": 0.01,
    "train.batch_size": 32,
    "train.epochs": 1,
    "compute.steps_per_dispatch": 4,  # An epoch's last dispatch is then a short one.
}
LEARNED = SMALL | {"train.epochs": 10, "train.patience": 10}
TINY_EDITOR = {
    "data.height": 32,
    "data.width": 16,
    "data.parsed_size": 48,
    "data.close_up_width": 24,
    "data.true_skirts": True,
    "parser.blocks": 1,
    "parser.epochs": 3,
    "parser.decay_epochs": 5,
    "parser.batch_size": 4,
    "shape.halvings": 2,
    "shape.residuals": 0,
    "shape.epochs": 1,
    "shape.decay_epochs": 4,
    "shape.batch_size": 4,
    "shape.learning_rate": 0.006,
    "texture.contrast": True,
    "texture.halvings": 1,
    "texture.residuals": 0,
    "texture.decay_epochs": 0,
    "classifier.epochs": 40,
}


def small_plus(backbone):
    return {
        "backbone.name": str(backbone),
        "data.picture_size": 28,
        "model.towers": 2,
        "model.hard_negatives": 2,
        "model.tower_width": 48,
        "model.retrieval_width": 12,
        "model.state_width": 48,
        "optimiser.learning_rate": 0.003,
        "optimiser.average": 0.8,
        "train.batch_size": 32,
        "train.epochs": 7,
        "train.min_epochs": 7,
    }


def small_outfits(backbone):
    return {
        "backbone.name": str(backbone),
        "data.picture_size": 28,
        "model.towers": 2,
        "model.tower_width": 64,
        "model.retrieval_width": 16,
        "model.input_dropout": 0.05,
        "model.outfit_loss": 0.0,  # In four epochs it leaves this toy too few looks.
        "optimiser.learning_rate": 0.01,
        "optimiser.average": 0.8,
        "train.batch_size": 32,
        "train.epochs": 4,
        "train.min_epochs": 1,
        "evaluation.anchors": 4,
    }


def write_shop(folder):
    """Each two items of a kind are one product. Bags are for anyone, and a tenth is sold out."""
    from jaxnor.data_pipeline.demo import looks
    from jaxnor.data_pipeline.files import tables

    looks.write(folder, items=180, outfits=900)
    rows = [row for _, row in tables.read(folder / "items.csv", ["id"])]
    for row in rows:
        number = int(row["id"][-4:])
        row["product"] = f"{row['kind']}-{number // 2}"
        row["gender"] = "" if row["kind"] == "bag" else "Men" if number // 2 % 3 == 0 else "women"
        row |= {"stock": "0" if number % 10 == 7 else "5", "skus": f"{row['id']}-S|{row['id']}-M"}
    tables.write(folder / "items.csv", list(rows[0]), [list(row.values()) for row in rows])


def train_editor(data, workdir, more=None):
    """The demo's networks, smaller still."""
    settings = dict(entry.split("=") for entry in configs.load("fashionpp").demo)
    settings |= TINY_EDITOR
    settings |= more or {}
    with mock.patch("jaxnor.jobs.editor.report.SHOWN", 2):
        return jaxnor.train("fashionpp", data=data, workdir=workdir, overrides=settings)


def flags(settings):
    return [f"--config.{name}={value}" for name, value in settings.items()]


def cli(capsys, *args):
    """Runs the program in this process: the status, standard output and standard error."""
    capsys.readouterr()
    status = main.main([str(arg) for arg in args])
    return status, *capsys.readouterr()


@contextlib.contextmanager
def warnings_logged():
    """A buffer that gets the program's warnings."""
    handler, log = logging.StreamHandler(io.StringIO()), logging.getLogger("jaxnor")
    handler.setLevel(logging.WARNING)
    others, log.handlers = log.handlers, [handler]
    try:
        yield handler.stream
    finally:
        log.handlers = others


def cut_in_half(path, *, zeroed=False):
    """What a crash or a full disk leaves: half a file, or one whose second half is zeros."""
    content = path.read_bytes()
    path.write_bytes(content[: len(content) // 2].ljust(len(content) * zeroed, b"\0"))


def spawn(*args, log):
    """Starts the program in a process of its own."""
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    with log.open("w") as file:
        command = [sys.executable, "-m", "jaxnor.main", *map(str, args)]
        return subprocess.Popen(command, env=environment, stdout=file, stderr=file)


def self_contained(report):
    """A report's text without its pictures. Each must be in the file, and nothing be fetched."""
    text, inline = report.read_text(encoding="utf-8"), r'src="data:image/\w+;base64,([^"]*)"'
    pictures, rest = re.findall(inline, text), re.sub(inline, "", text)
    assert 0 < len(pictures) == rest.count("<img")
    for content in pictures:
        Image.open(io.BytesIO(base64.b64decode(content))).load()
    assert not re.findall(
        r"""(?i)://|\bsrc(?:set)?=|href=(?!["']?(?:#|data:))|url\(|@import""", rest
    )
    return rest


def picture_bytes(colour="red", size=(20, 20), mode="RGB", kind="PNG", **options):
    buffer = io.BytesIO()
    Image.new(mode, size, colour).save(buffer, kind, **options)
    return buffer.getvalue()


def write_catalogue(folder, tops, bottoms, pairs, **tables):
    """Items in plain colours, and any other tables as text."""
    folder.mkdir(parents=True, exist_ok=True)
    rows = ["id,kind,image"]
    for number, name in enumerate([*tops, *bottoms]):
        colour = tuple(np.random.default_rng(number).integers(256, size=3).tolist())
        (folder / f"{number}.png").write_bytes(picture_bytes(colour))
        rows.append(f"{name},{'top' if name in tops else 'bottom'},{number}.png")
    tables = {"items": "\n".join(rows), "pairs": pairs} | tables
    for name, text in tables.items():
        (folder / f"{name}.csv").write_text(text, encoding="utf-8", newline="")
    return folder


def copy_catalogue(source, target, without=""):
    return shutil.copytree(source, target, ignore=shutil.ignore_patterns(without))


def backbone_case(family):
    """A tiny model's config and tensor shapes, with what `transformers` computes from them."""
    return json.loads((DATA / "backbones.json").read_text())[family]


def seeded(name, shape):
    values = np.random.RandomState(zlib.crc32(name.encode())).normal(0, 0.2, shape)
    return (values + ("norm" in name and name.endswith("weight"))).astype(np.float32)


def backbone_pictures():
    return np.random.RandomState(0).randint(256, size=(2, 28, 28, 3)).astype(np.uint8)


def write_backbone(folder, family):
    case = backbone_case(family)
    (folder / "config.json").write_text(json.dumps(case["config"]))
    tensors = {name: seeded(name, shape) for name, shape in case["shapes"].items()}
    safetensors.numpy.save_file(tensors, folder / "model.safetensors")
    return folder


def weights(run):
    [path] = run.glob("model-*/weights.safetensors")
    return safetensors.numpy.load_file(path)


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@functools.cache
def large_jpeg(size=(12_000, 9_000)):
    return picture_bytes(90, size, mode="L", kind="JPEG")


def heic_bytes(**options):
    """Stored 64 wide and 32 high, red on the left, by a phone that was held upright."""
    picture, buffer, exif = Image.new("RGB", (64, 32), "blue"), io.BytesIO(), Image.Exif()
    picture.paste("red", (0, 0, 32, 32))
    exif[0x0112] = 6
    pillow_heif.from_pillow(picture).save(buffer, exif=exif.tobytes(), quality=90, **options)
    return buffer.getvalue()


def png_claiming(width, height):
    """A valid header with next to no data behind it."""
    content = bytearray(picture_bytes())
    content[16:24] = struct.pack(">II", width, height)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    return bytes(content)


def rows_of(path):
    with Path(path).open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def differences(found, expected, place=""):
    """Where an answer departs from another by more than float16 would. It may have more fields."""
    if isinstance(expected, dict) and isinstance(found, dict):
        for name, x in expected.items():
            yield from differences(found.get(name, "missing"), x, f"{place}/{name}")
    elif isinstance(expected, list) and isinstance(found, list) and len(found) == len(expected):
        for at, (one, other) in enumerate(zip(found, expected, strict=True)):
            yield from differences(one, other, f"{place}/{at}")
    elif found != (pytest.approx(expected, 0.002, 0.002) if type(expected) is float else expected):
        yield f"{place} is {found!r}, and was {expected!r}"


def interrupt(*_, **__):
    raise KeyboardInterrupt
