"""A pretrained backbone's vectors of texts, which can be compared with those of pictures."""

import functools
import hashlib
import itertools
import weakref
from collections.abc import Iterator, Sequence
from typing import Any

import jax
import numpy as np
from jaxtyping import Float
from tqdm import tqdm

from jaxnor.data_pipeline.errors import InputError
from jaxnor.data_pipeline.files.json_files import read_json
from jaxnor.data_pipeline.stores.feature_cache import FeatureCache
from jaxnor.model.text_tower import TextTower, TextVectors
from jaxnor.pretrained import hub, kernel_choice, sharing, weights
from jaxnor.pretrained.features import BackboneFeatures
from jaxnor.runtime import hosts
from jaxnor.runtime.hardware import default_tuning
from jaxnor.runtime.placement import replicated
from jaxnor.runtime.streaming import Rows, Streamer

TOKENISED_AT_ONCE = 1024
MAX_CHARACTERS = 2000  # That are tokenised. The tower reads only the first 63 tokens.

Vectors = Float[np.ndarray, "text width"]

_TOWERS = weakref.WeakKeyDictionary[BackboneFeatures, "TextFeatures"]()  # So each loads once.


def unit(x: Float[np.ndarray, "*row width"]) -> Float[np.ndarray, "*row width"]:
    """Rows of length one, in float32. Zeros stay zeros."""
    x = x.astype(np.float32, copy=False)
    return x / np.maximum(np.sqrt(np.vecdot(x, x)), 1e-6)[..., None]


class TextFeatures:
    """Turns texts into unit vectors. The weights are read only when a new text needs them."""

    def __init__(self, backbone: BackboneFeatures) -> None:
        self._name, self._digest = backbone.name, backbone.digest
        self._spec, self._cache_dir = backbone.spec, backbone.cache_dir

    @classmethod
    def of(cls, backbone: BackboneFeatures) -> "TextFeatures | None":
        """The backbone's text tower, if it has one and a tokenizer. Nothing is downloaded yet."""
        if backbone.spec.family != "siglip" or not hub.has_text(backbone.name, backbone.cache_dir):
            return None
        return _TOWERS.setdefault(backbone, cls(backbone))

    def __call__(self, texts: Sequence[str], *, keep: bool = True) -> Vectors:
        """A row for each text. Without `keep`, the cache is neither read nor written."""
        return self._vectors(texts, self._phrases if keep else FeatureCache(None, ""), np.float32)

    def titles(self, texts: Sequence[str]) -> Vectors:
        """The same for what a catalogue says of its items, which is cached in half precision."""
        return self._vectors(texts, self._titles, np.float16)

    def read_titles(self, texts: Sequence[str], *, together: bool = False) -> None:
        """Caches titles in one pass. With `together`, all processes call it and share the work."""
        by_hash = dict(map(_hashed, dict.fromkeys(texts)))
        if not together or jax.process_count() == 1:
            self._compute(by_hash, self._titles, np.float16)
            return
        every = sorted(by_hash)
        own = {every[at]: by_hash[every[at]] for at in sharing.own_share(len(every))}
        with hosts.together():
            self._compute(own, self._titles, np.float16)
        sharing.exchange(self._titles, own, every)

    @functools.cached_property
    def _phrases(self) -> FeatureCache:
        return FeatureCache(self._cache_dir, f"{self._digest[:16]}-{self._spec.dtype}-phrases")

    @functools.cached_property
    def _titles(self) -> FeatureCache:
        return FeatureCache(self._cache_dir, f"{self._digest[:16]}-{self._spec.dtype}-titles")

    def _vectors(self, texts: Sequence[str], cache: FeatureCache, dtype: type) -> Vectors:
        if not texts:
            return np.zeros((0, self._spec.width), np.float32)
        hashed = [_hashed(text) for text in texts]
        self._compute(dict(hashed), cache, dtype)
        return cache.get([key for key, _ in hashed])["vector"].astype(np.float32)

    def _compute(self, by_hash: dict[str, str], cache: FeatureCache, dtype: type) -> None:
        if not (new := cache.missing(by_hash)):
            return
        tokenizer, streamer = self._loaded

        def batches() -> Iterator[Rows]:
            for start in range(0, len(new), TOKENISED_AT_ONCE):
                keys = new[start : start + TOKENISED_AT_ONCE]
                encoded = tokenizer.encode_batch_fast([by_hash[key] for key in keys])
                yield keys, np.array([each.ids for each in encoded], np.int32)

        bar = tqdm(desc="texts", total=len(new), unit=" texts", delay=1, miniters=1, leave=False)
        with bar, cache.adding() as add:
            for keys, found in streamer.stream(batches()):
                add(keys, {"vector": found["vector"].astype(dtype)})
                bar.update(len(keys))

    def ensembles(self, *sets: tuple[Sequence[str], Sequence[str]]) -> list[np.ndarray]:
        """For each set of phrases and templates, every phrase's mean direction over the templates.

        A template has `{}` where the phrase goes.
        """
        texts = [[form.format(x) for x in phrases for form in forms] for phrases, forms in sets]
        parts = np.split(self(list(itertools.chain(*texts))), np.cumsum([*map(len, texts)])[:-1])
        return [
            unit(part.reshape(len(phrases), len(forms), -1).mean(axis=1))
            for part, (phrases, forms) in zip(parts, sets, strict=True)
        ]

    @functools.cached_property
    def _loaded(self) -> tuple[Any, Streamer]:
        """The tokenizer, and the tower on the devices."""
        import tokenizers

        vocabulary, settings = hub.tokenizer_files(self._name, self._cache_dir)
        try:
            tokenizer = tokenizers.Tokenizer.from_file(str(vocabulary))
            pad_id = tokenizer.get_vocab()[read_json(settings)["pad_token"]]
        except Exception as error:  # The library raises nothing narrower.
            raise InputError(f"cannot read the tokenizer in {settings.parent}: {error}") from error
        folder = hub.locate(self._name, self._cache_dir)
        found = weights.load_text(folder, self._spec)
        if found.digest != self._digest:
            raise InputError(f"{folder} is not the version of {self._name} that the run used")
        length = len(found.params["positions"])
        tokenizer.enable_truncation(length)
        tokenizer.enable_padding(pad_id=pad_id, length=length)
        spec = kernel_choice.with_fused_attention(found.spec, length)
        tower = TextTower(spec, len(found.params["words"]["embedding"]), self._spec.width)
        params = replicated(found.params, spec.dtype)
        return tokenizer, Streamer(TextVectors(tower), params, default_tuning().backbone_texts)


def _hashed(text: str) -> tuple[str, str]:
    """A text's key in the cache, and the text as the tower reads it."""
    encoded = text[:MAX_CHARACTERS].lower().encode(errors="replace")
    return hashlib.sha256(encoded).hexdigest()[:32], encoded.decode()
