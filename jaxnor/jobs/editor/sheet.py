"""One picture of a shop's edit: the photo, and each step beside its item and price."""

import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import font_manager
from PIL import Image, ImageDraw, ImageFont, ImageOps

from jaxnor.data_pipeline.files import pictures
from jaxnor.data_pipeline.photos.framing import Frame, Pixels
from jaxnor.data_pipeline.photos.labels import Labels

PANEL = (600, 260)  # A person's height and width.
CARD = 220  # The width of what stands beside one.
MARGIN = 14
LINE = 21
LETTERS = 23  # In a line of a card.


def price(attributes: dict[str, str]) -> str:
    """With its currency, where the shop gives them."""
    amount = attributes.get("price")
    return f"{amount} {attributes.get('currency', '')}".strip() if amount else ""


def drawn(
    photo: Pixels,
    labels: Labels,
    edits: Sequence[Pixels],
    steps: Sequence[Any],
    shown: int,
    note: str,
) -> Image.Image:
    """`steps` are those of the `edits`. The one numbered `shown` is outlined."""
    height, width = PANEL
    frame = Frame.of_person(labels, PANEL)
    column = width + CARD + MARGIN
    sheet = Image.new("RGB", (width + len(steps) * column, height + 2 * LINE), "white")
    pen = ImageDraw.Draw(sheet)
    font = ImageFont.truetype(font_manager.findfont("DejaVu Sans"), 15)  # Matplotlib ships it.
    outside = frame.crop(np.ones_like(labels), PANEL)[..., None] == 0

    def paste(pixels: Pixels, left: int) -> None:
        sheet.paste(Image.fromarray(np.where(outside, 255, frame.crop(pixels, PANEL))), (left, 0))

    paste(photo, 0)
    for number, (pixels, step) in enumerate(zip(edits, steps, strict=True), 1):
        left = width + MARGIN + (number - 1) * column
        paste(pixels, left)
        if number == shown:
            pen.rectangle((left, 0, left + width + CARD - 1, height - 1), outline="black", width=2)
        left += width + MARGIN
        item = ImageOps.contain(pictures.decode(step.picture), (CARD - 2 * MARGIN, 240))
        sheet.paste(item, (left, MARGIN))
        title = step.attributes.get("title", step.id)[: 2 * LETTERS]
        texts = title, price(step.attributes), " ", step.sentence, " ", step.reason
        lines = [line for text in texts if text for line in textwrap.wrap(text, LETTERS) or [""]]
        for at, line in enumerate(lines):
            pen.text((left, item.height + 2 * MARGIN + at * LINE), line, "black", font)
    if steps:
        pen.text((MARGIN, height + LINE), note, "black", font, "lm")
    return sheet
