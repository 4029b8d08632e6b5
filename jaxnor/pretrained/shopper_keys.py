"""An item's key for the shopper model: its picture, words and price in one short vector.

Nothing here is learned from orders. Each part says what sets an item apart from its kind, and the
key has the principal components of all parts together.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.linalg
import scipy.sparse

from jaxnor.data_pipeline.stores.feature_cache import Arrays
from jaxnor.model.shopper import KEY_WIDTH
from jaxnor.pretrained.taste import kind_means, principal_axes
from jaxnor.pretrained.text import unit

FITTED_ON = 8192  # Items.
WORDS = 1536  # The commonest in the sample,
RARE = 2  # among those that more items than this have.
# Each part's length in a key, as chosen on H&M's validation questions.
LENGTHS = {"summary": 1.0, "words": 0.75, "price": 0.2, "colours": 0.2}
WHITENED = {"summary": 256, "colours": 24}  # These parts are first cut to so many components.
WHITENING = 0.25
DEAREST = 1e9


def fit(sample: Arrays, kinds: np.ndarray, count: int) -> Arrays:
    """The projection that `keys` takes. `kinds` are numbers below `count`, or -1.

    Items come as "summary", "colours", "words" (text) and "price" (NaN if it is unknown).
    """
    fitted = _vocabulary(sample["words"])
    columns = []
    for part, x, known in _parts(fitted, sample):
        if not known.any():
            continue
        x = x.toarray() if scipy.sparse.issparse(x) else x
        means = kind_means(x[known], kinds[known], count)
        apart = (x - means[kinds]) * known[:, None]
        kernel = np.eye(x.shape[1], dtype=np.float32)
        if part in WHITENED:
            kernel = principal_axes(apart, WHITENED[part], WHITENING).astype(np.float32)
            apart = apart @ kernel
        # The floor is for a part that hardly varies, such as the price in a shop of one price.
        scale = LENGTHS[part] / max(float(np.square(apart[known]).sum(axis=1).mean()) ** 0.5, 0.05)
        columns.append((part, scale * apart, scale * kernel, means))
    whole = np.hstack([apart for _, apart, _, _ in columns])
    axes = _leading_axes(whole)
    usual = np.median(np.linalg.norm(whole @ axes, axis=1))
    fitted["length"] = np.array([max(usual, 1.0)], np.float32)
    for part, apart, kernel, means in columns:
        own, axes = np.vsplit(axes, [apart.shape[1]])
        fitted[f"{part}.kernel"] = (kernel @ own).astype(np.float32)
        fitted[f"{part}.means"] = (means @ fitted[f"{part}.kernel"]).astype(np.float32)
    return fitted


def width(fitted: Arrays) -> int:
    """Of the keys that a stored projection makes."""
    return next(x.shape[1] for name, x in fitted.items() if name.endswith(".kernel"))


def keys(fitted: Arrays, items: Arrays, kinds: np.ndarray) -> np.ndarray:
    """One for each item. What is unknown of it, such as a photo's price, adds nothing."""
    found = np.zeros((len(kinds), width(fitted)), np.float32)
    for part, x, known in _parts(fitted, items):
        if f"{part}.kernel" in fitted:
            apart = x @ fitted[f"{part}.kernel"] - fitted[f"{part}.means"][kinds]
            found += apart * known[:, None]
    # An odd picture, such as a close-up of cloth, would head every list unless its key were cut.
    lengths = np.linalg.norm(found, axis=1, keepdims=True)
    return found / (lengths / fitted["length"]).clip(1)


def _leading_axes(x: np.ndarray) -> np.ndarray:
    """`KEY_WIDTH` columns, scaled so that the product of two random keys has a spread of 1."""
    wanted = max(x.shape[1] - KEY_WIDTH, 0), x.shape[1] - 1
    variances, axes = scipy.linalg.eigh(x.T @ x / len(x), subset_by_index=wanted)
    axes = axes[:, ::-1] / max(np.linalg.norm(variances), 1e-3) ** 0.5
    return np.pad(axes, ((0, 0), (0, KEY_WIDTH - len(variances))))


def _parts(fitted: Arrays, items: Arrays) -> Iterator[tuple[str, Any, np.ndarray]]:
    """Each part's name, its rows, which may be sparse, and which items have it."""
    for part in WHITENED:
        yield part, unit(items[part]), items[part].any(axis=1)
    words = _counted(fitted, items["words"])
    yield "words", words, np.diff(words.indptr) > 0
    is_priced = (items["price"] > 0) & (items["price"] < DEAREST)
    yield "price", np.log(np.where(is_priced, items["price"], 1), dtype="f4"), is_priced[:, 0]


def _words(texts: np.ndarray) -> tuple[np.ndarray, pa.Array]:
    """Every word of some texts in lower case, after the number of the text that has it."""
    split = pc.split_pattern_regex(pc.utf8_lower(pa.array(texts, pa.string())), r"[^\pL\pM\pN]+")
    is_word = pc.not_equal(split.flatten(), "")
    return np.asarray(split.value_parent_indices().filter(is_word)), split.flatten().filter(is_word)


def _vocabulary(texts: np.ndarray) -> Arrays:
    """The words as UTF-8, a line each, and their inverse document frequencies."""
    rows, words = _words(texts)
    counts = pa.table({"row": rows, "word": words}).group_by("word")
    counts = counts.aggregate([("row", "count_distinct")]).rename_columns(["word", "items"])
    counts = counts.filter(pc.field("items") > RARE).filter(pc.field("items") < len(texts))
    counts = counts.sort_by([("items", "descending"), ("word", "ascending")]).slice(0, WORDS)
    listed = "\n".join(counts["word"].to_pylist()).encode()
    rarity = np.log(len(texts) / counts["items"].to_numpy()).astype(np.float32)
    return {"words.list": np.frombuffer(listed, np.uint8), "words.rarity": rarity}


def _counted(fitted: Arrays, texts: np.ndarray) -> scipy.sparse.csr_array:
    """Rows of length one, with the rarity of each word that a text has."""
    rarity = fitted["words.rarity"]
    rows, words = _words(texts)
    known = pa.array(fitted["words.list"].tobytes().decode().split("\n"), pa.string())
    places = pc.index_in(words, known)
    cells = rows[np.asarray(places.is_valid())], np.asarray(places.drop_null())
    found = scipy.sparse.csr_array((np.ones(len(cells[0]), "f4"), cells), (len(texts), len(rarity)))
    rows = np.repeat(np.arange(len(texts)), np.diff(found.indptr))
    found.data = rarity[found.indices]
    found.data /= np.bincount(rows, found.data**2)[rows] ** 0.5
    return found
