"""The bodies of answers, other than those that Python gives too."""

from typing import Literal

from pydantic import BaseModel, Field

from jaxnor.recommend.stock.browsing import Choice, Listed

Grid = list[list[float]]


class ExplainAnswer(BaseModel):
    """Maps are grids over the whole picture, the top's and then the bottom's."""

    score: float
    probability: float | None
    poor: bool
    comment: str | None
    words: list[str]
    mutual_attention: list[Grid] | None
    word_attention: list[list[Grid]] | None


class Listing(BaseModel):
    """A page of items, and how many there are in all."""

    total: int
    items: list[Listed]
    comment_source: str


class Learned(BaseModel):
    """What a run learned from. `outfits` is 0 where it scores without training."""

    catalogue: str
    synthetic: bool
    outfits: int


class About(BaseModel):
    """What a page can offer with this run and its index."""

    kinds: list[str]
    photo_kinds: list[str] = Field(description="Those that a given picture may be of.")
    detects_kinds: bool = Field(description="Otherwise a picture needs its `kind`.")
    learned_from: Learned
    reads_words: bool
    calibrated: bool = Field(description="Otherwise every probability is null.")
    comment_source: str
    attention: list[str] = Field(description="The maps that passed their deletion test.")
    saves_feedback: bool = Field(description="Whether this sender may approve and reject looks.")
    has_owner: bool = Field(description="Whether there is a token to sign in with.")
    editor: Literal["shop", "photos", "drawings"] = Field(
        description="What edits come from: the shop's items, or what a Fashion++ run learned from."
    )
    filters: list[Choice]
    prices: tuple[float, float] | None = Field(description="The lowest and the highest.")
    picture_shape: float = Field(description="The usual width of a picture over its height.")


class Saved(BaseModel):
    """The look's name in the feedback file or, without one, its id."""

    outfit: str


class Health(BaseModel):
    """`compilations` counts those since the server became ready, and should stay 0."""

    status: Literal["ready"]
    items: int
    edits: bool
    compilations: int
    model: str
    index_synced: str
    index_age_seconds: int
    version: str = Field(description="It changes with the model, the index and the rules.")
    behind: list[str] = Field(description="Of `index` and `rules`, those whose file is unusable.")
