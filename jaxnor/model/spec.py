"""The sizes and switches of a model. The defaults are the paper's (section 4.2)."""

import dataclasses
from typing import Any

from jaxnor.model.backbone import BackboneSpec
from jaxnor.runtime.hardware import Tuning

# Word numbers with a fixed meaning; the vocabulary starts with the same four.
PAD, START, END, UNKNOWN = range(4)
# An accelerator's products want the output layer's width to be a multiple of this.
ALIGNMENT = 128
# The ways of computing NOR's encoder, which `encoder.py` describes.
ENCODERS = ("dense", "sparse")


@dataclasses.dataclass(frozen=True)
class ModelSpec:
    """Everything that fixes a model's parameters and its computation."""

    items: int  # Items with a training pair: the rows of the latent factors.
    vocabulary: int  # |V|; 0 leaves out the comment decoder (NOR-CG).

    kinds: int = 2  # A pair model's are bottom and top.
    tuned: BackboneSpec | None = None  # The backbone, if its last blocks train with the model.

    pictures: bool = True  # False is NOR-LF.
    latent_factors: bool = True  # False is NOR-WLF.
    mutual_attention: bool = True
    cross_attention: bool = True

    channels: int = 32  # D1 = D2.
    pool: int = 16
    item_width: int = 300  # m_v = m / 2.
    match_width: int = 256  # n.
    word_width: int = 300  # e.
    state_width: int = 512  # q.

    # Used by NOR+ and the set model.
    towers: int = 4  # An ensemble, trained side by side.
    tower_width: int = 512
    retrieval_width: int = 64  # For each tower.
    input_dropout: float = 0.4
    hidden_dropout: float = 0.3
    colour_weight: float = 1.5  # The colour histogram's scale beside the backbone's summary.
    popularity_weight: float = 1.0  # 1 undoes how often popular items are in-batch negatives.
    hard_negatives: int = 4  # For mutual attention; 0 leaves the dot product alone.
    word_guess: float = 0.0  # NOR+: the weight of guessing a comment's words, in no order.
    word_dropout: float = 0.0  # NOR+: the share of earlier words hidden from the GRU in training.

    # Used by the set model alone.
    outfit_loss: float = 0.0  # The weight of telling whole outfits from false ones.
    by_kind: bool = True  # Whether each two kinds weigh the entries of a vector in their own way.
    text: bool = False  # Whether an item's title and attributes are inputs.

    # How to compute. These leave the stored parameters' shapes alone.
    dtype: str = "float32"
    encoder: str = "sparse"  # One of `ENCODERS`.
    picture_batch: int = 1  # Pictures convolved at a time; 0 takes the whole batch.
    winograd_from: int = 0  # The least picture height for Winograd's convolution; 0 for never.
    token_chunk: int = 640  # The most words whose logits exist at a time.
    early_words: int = 0  # After this many, training runs only unfinished comments; 0 runs all.
    token_bucket: int = 0  # The most words in a device's batch, if the host has counted; else 0.
    spare_words: int = 0  # Columns of zeros that align the output layer while it trains.
    unroll: bool = False  # Whether the GRU's loops are compiled as straight code.
    live_sizes: int = 6  # How many sizes beam search compiles its output layer for.


def computed_as(tuning: Tuning) -> dict[str, Any]:
    """The fields of a `ModelSpec` that the platform decides."""
    shared = {field.name for field in dataclasses.fields(ModelSpec)}
    return {name: value for name, value in vars(tuning).items() if name in shared}
