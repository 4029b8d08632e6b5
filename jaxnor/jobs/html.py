"""Self-contained reports: escaped text, and pictures as data addresses."""

import base64
import io
from pathlib import Path
from typing import Any

import jinja2
from matplotlib.figure import Figure
from PIL import Image

from jaxnor.data_pipeline.files.folders import replacing


def address(content: bytes, kind: str) -> str:
    """Of a picture file's content."""
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def picture(image: Image.Image, kind: str) -> str:
    """The address of a picture, as a "png" or a "jpeg"."""
    buffer = io.BytesIO()
    image.save(buffer, kind, quality=90)
    return address(buffer.getvalue(), kind)


def figure(plot: Figure) -> str:
    """The address of a plot."""
    buffer = io.BytesIO()
    plot.savefig(buffer, format="png", dpi=130)
    return address(buffer.getvalue(), "png")


def filled(template: str, **values: Any) -> str:
    """A template, named by its path in this folder, with these values."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters["percent"] = lambda x: "n/a" if x is None else f"{100 * x:.1f}"
    return environment.get_template(template).render(values)


def write(path: Path, template: str, **values: Any) -> None:
    """The same as a file."""
    with replacing(path) as scratch:
        scratch.write_text(filled(template, **values), encoding="utf-8")
