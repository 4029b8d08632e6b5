"""The bodies of requests and answers, from which the OpenAPI description is made."""

from typing import Annotated, Any, Literal

from pydantic import Base64Bytes, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

MAX_K = 100
MAX_TEXT = 1000  # Characters.
MAX_FIELDS = 20  # Of an object, `where` included.
MAX_VALUES = 1000  # Of one attribute in `where`.
RAW_PICTURE = {  # A request body that is a picture file.
    "required": True,
    "content": {"image/*": {"schema": {"type": "string", "format": "binary"}}},
}

Kind = Literal["top", "bottom"]
Text = Annotated[str, Field(max_length=MAX_TEXT)]
Grid = list[list[float]]


def _counted(given: Any) -> Any:
    """Checks an object's lengths first. Validation would make an error for each wrong entry."""
    if isinstance(given, dict):
        if len(given) > MAX_FIELDS:
            raise ValueError(f"more than the limit of {MAX_FIELDS} fields")
        if any(len(name) > MAX_TEXT for name in given):
            raise ValueError(f"a name is longer than the limit of {MAX_TEXT:,} characters")
        if any(isinstance(x, list) and len(x) > MAX_VALUES for x in given.values()):
            raise ValueError(f"a list is longer than the limit of {MAX_VALUES:,} values")
    return given


Where = Annotated[
    dict[Text, Text | Annotated[list[Text], Field(max_length=MAX_VALUES)]],
    Field(max_length=MAX_FIELDS),
    BeforeValidator(_counted),
]


class Body(BaseModel):
    """Refuses unknown fields, so a misspelt one is not silently ignored."""

    model_config = ConfigDict(extra="forbid")
    _lengths = model_validator(mode="before")(_counted)


class Picture(Body):
    """A picture file's content in base64."""

    picture: Base64Bytes


Item = Annotated[Text | Picture, Field(description="An id, or a picture. Never a path or a URL.")]


class RecommendRequest(Body):
    """Give `top` or `bottom`. `where` keeps items with one of the values of each attribute."""

    top: Item | None = None
    bottom: Item | None = None
    k: int = Field(10, ge=1, le=MAX_K)
    comments: bool = True
    where: Where = Field({})


class PairRequest(Body):
    """A top and a bottom."""

    top: Item
    bottom: Item


class SwapRequest(PairRequest):
    """`change` runs from barely different (0) to best match (1)."""

    change: float = Field(0.3, ge=0, le=1)


class ExplainAnswer(BaseModel):
    """Maps are grids over the whole picture, the top's and then the bottom's."""

    score: float
    probability: float | None
    poor: bool
    comment: str | None
    words: list[str]
    mutual_attention: list[Grid] | None
    word_attention: list[list[Grid]] | None


class EditStep(BaseModel):
    """`nearest` names inventory garments, the nearest first."""

    picture: str
    score: float
    sentence: str
    nearest: list[str]


class EditAnswer(BaseModel):
    """Pictures are JPEG files in base64. `inventory` has that of each garment named."""

    garment: str
    score_before: float
    photo: str
    steps: list[EditStep]
    inventory: dict[str, str]


class Listed(BaseModel):
    """An item of the index."""

    id: str
    attributes: dict[str, str]


class Listing(BaseModel):
    """A page of items, and how many there are in all."""

    total: int
    items: list[Listed]
    comment_source: str


class Health(BaseModel):
    """`compilations` counts those since the server became ready, and should stay 0."""

    status: Literal["ready"]
    items: int
    edits: bool
    compilations: int
