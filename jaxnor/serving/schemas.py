"""The bodies of requests, with their limits. The OpenAPI description is made from them."""

from typing import Annotated, Any, Literal

from pydantic import (
    Base64Bytes,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StrictFloat,
    StrictInt,
    model_validator,
)

from jaxnor.data_pipeline.catalogue.outfits import MOST_ITEMS
from jaxnor.data_pipeline.errors import InputError
from jaxnor.recommend.looks.wardrobe import MOST_PIECES
from jaxnor.recommend.storefront.showcase import SHOWN

MAX_K = 100
MAX_SHOWN = 12  # Looks on a product page.
MAX_TEXT = 1000  # Characters.
MAX_FIELDS = 20  # Of an object, `where` included.
MAX_VALUES = 1000  # Of one attribute in `where`.
MAX_CONDITIONS = 100  # Of `where` as a list.
MAX_OUTFITS = 256  # To score at once.
RAW_PICTURE = {  # A request body that is a picture file.
    "required": True,
    "content": {"image/*": {"schema": {"type": "string", "format": "binary"}}},
}

Side = Literal["top", "bottom"]
Text = Annotated[str, Field(max_length=MAX_TEXT)]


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


def _at_most(entry: Any, most: int, what: str) -> Any:
    """The type of a list whose length is checked before its entries are."""

    def counted(given: Any) -> Any:
        if isinstance(given, list) and len(given) > most:
            raise ValueError(f"more than the limit of {most:,} {what}")
        return given

    return Annotated[list[entry], Field(max_length=most), BeforeValidator(counted)]


class Body(BaseModel):
    """Refuses unknown fields, so a misspelt one is not silently ignored."""

    model_config = ConfigDict(extra="forbid")
    _lengths = model_validator(mode="before")(_counted)


class Picture(Body):
    """A picture file's content in base64. Without `kind`, a whole-outfit run detects it."""

    model_config = ConfigDict(frozen=True)
    picture: Base64Bytes
    kind: Text | None = None


Item = Annotated[Text | Picture, Field(description="An id, or a picture. Never a path or a URL.")]
Value = Text | StrictInt | StrictFloat
Items: Any = _at_most(Item, MOST_ITEMS, "items")
Ids: Any = _at_most(Text, MOST_ITEMS, "items")
Owned: Any = _at_most(Item, MOST_PIECES, "pieces")
Names: Any = _at_most(Text, MAX_VALUES, "ids")
Outfits: Any = _at_most(Ids, MAX_OUTFITS, "outfits")
Conditions: Any = _at_most(Text, MAX_CONDITIONS, "conditions")
Values = Annotated[
    dict[Text, Value | Annotated[list[Value], Field(max_length=MAX_VALUES)]],
    Field(max_length=MAX_FIELDS),
]


class Filtered(Body):
    """`where` is {"colour": ["red", "blue"]}, or ["colour!=red", "price<50"]."""

    where: Annotated[Values | Conditions | Text, BeforeValidator(_counted)] = {}


class RecommendRequest(Filtered):
    """Give `top` or `bottom`. `where` filters the answer, and `text` tilts it."""

    top: Item | None = None
    bottom: Item | None = None
    k: int = Field(10, ge=1, le=MAX_K)
    comments: bool = True
    text: Text | None = None


class ForShopper(Body):
    """Nothing of the history is kept."""

    history: Names = Field([], description="The ids or SKUs that they bought, the oldest first.")


class LooksRequest(Filtered, ForShopper):
    """As for `GET /api/looks`. In a body, a history stays out of a proxy's log."""

    sku: Text
    k: int = Field(SHOWN, ge=1, le=MAX_SHOWN)
    text: Text | None = None
    budget: float | None = Field(None, gt=0)


class RankRequest(ForShopper):
    """`ids` are the candidates. `items` are in hand, as on a product page or in a cart."""

    ids: Names
    items: Items = []


class WardrobeRequest(Filtered, ForShopper):
    """`items` are what someone owns, or has in a cart. `where` filters what the shop adds."""

    items: Owned
    k: int = Field(10, ge=1, le=MAX_K)


class CompleteRequest(Filtered, ForShopper):
    """Without `kind`, whole looks. `where` filters what is added, and `text` tilts it."""

    items: Items
    kind: Text | None = None
    k: int = Field(10, ge=1, le=MAX_K)
    text: Text | None = None
    kinds: Ids | Text | None = Field(None, description="Those that each look is to have.")
    budget: float | None = Field(None, gt=0, description="For a whole look, given items and all.")
    draw: int = Field(0, ge=0, description="1 gives the next `k` looks, and so on.")


class SimilarRequest(Filtered):
    """`where` filters the answer."""

    item: Item
    k: int = Field(10, ge=1, le=MAX_K)


class ScoreRequest(Body):
    """Each outfit is a list of ids. The items in `keep` belong to every one of them too."""

    outfits: Outfits
    keep: Items = []


class OutfitRequest(Filtered):
    """Give `items`, or `top` and `bottom`. `where` filters replacements.

    The items in `keep` belong to the outfit too, and are never replaced.
    """

    items: Items | None = None
    keep: Items = []
    top: Item | None = None
    bottom: Item | None = None

    def pair(self) -> list[tuple[Side, str | Picture]] | None:
        """The top and the bottom, if the outfit was given in that way."""
        if self.items is not None and self.top is None and self.bottom is None:
            return None
        if self.top is None or self.bottom is None or self.items is not None or self.keep:
            raise InputError("give an outfit as items and keep, or a pair as top and bottom")
        return [("top", self.top), ("bottom", self.bottom)]


class SwapRequest(OutfitRequest):
    """An outfit, as for `/api/explain`. `change` is from barely different (0) to best match (1)."""

    change: float = Field(0.3, ge=0, le=1)


class FeedbackRequest(Body):
    """A look, as the ids of its items."""

    items: Ids
    verdict: Literal["keep", "reject"]


class EventRequest(Body):
    """`model`, `anchor` and `look` are from `/api/looks`. `items` were clicked or added."""

    type: Literal["view", "click", "add"]
    model: Text
    anchor: Text
    look: str = Field(pattern="^[0-9a-f]{16}$")
    items: Ids = []
