"""A pretrained backbone's vectors of texts, which can be compared with those of pictures."""

import dataclasses
import functools
import hashlib
import itertools
import weakref
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import jax
import numpy as np
from jaxtyping import Float
from tqdm import tqdm

from jaxnor.data_pipeline.errors import InputError
from jaxnor.data_pipeline.files.json_files import read_json
from jaxnor.data_pipeline.stores.feature_cache import FeatureCache
from jaxnor.model.backbone import BackboneSpec, TextTower
from jaxnor.pretrained import hub, sharing, weights
from jaxnor.pretrained.features import BackboneFeatures
from jaxnor.runtime import hosts
from jaxnor.runtime.hardware import default_tuning
from jaxnor.runtime.placement import replicated
from jaxnor.runtime.streaming import Rows, Streamer

TOKENISED_AT_ONCE = 1024
MAX_CHARACTERS = 2000  # That are tokenised. The tower reads only the first 63 tokens, or 75.

Vectors = Float[np.ndarray, "text width"]

_TOWERS = weakref.WeakKeyDictionary[BackboneFeatures, "TextFeatures"]()  # So each loads once.


def unit(x: Float[np.ndarray, "*row width"]) -> Float[np.ndarray, "*row width"]:
    """Rows of length one, in float32. Zeros stay zeros."""
    x = x.astype(np.float32, copy=False)
    lengths = np.sqrt(np.vecdot(x, x))
    lengths = np.maximum(lengths, 1e-6)
    return x / lengths[..., None]


@dataclasses.dataclass(eq=False)
class TextFeatures:
    """Turns texts into unit vectors. The weights are read only when a new text needs them."""

    name: str
    spec: BackboneSpec  # Of the picture tower.
    digest: str
    cache_dir: Path

    @classmethod
    def of(cls, backbone: BackboneFeatures) -> "TextFeatures | None":
        """The backbone's text tower, if it has one and a tokenizer. Nothing is downloaded yet."""
        may_have = backbone.spec.family in ("siglip", "clip")
        if not (may_have and hub.has_text(backbone.name, backbone.cache_dir)):
            return None
        text = cls(backbone.name, backbone.spec, backbone.digest, backbone.cache_dir)
        return _TOWERS.setdefault(backbone, text)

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
        return FeatureCache(self.cache_dir, f"{self.digest[:16]}-{self.spec.dtype}-phrases")

    @functools.cached_property
    def _titles(self) -> FeatureCache:
        return FeatureCache(self.cache_dir, f"{self.digest[:16]}-{self.spec.dtype}-titles")

    def _vectors(self, texts: Sequence[str], cache: FeatureCache, dtype: type) -> Vectors:
        if not texts:
            return np.zeros((0, self.spec.summary_width), np.float32)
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

        folder = weights.locate_same(self.name, self.digest, self.cache_dir, hub.TOKENIZER)
        vocabulary, settings = (folder / file for file in hub.TOKENIZER)
        try:
            tokenizer = tokenizers.Tokenizer.from_file(str(vocabulary))
            pad = read_json(settings)["pad_token"]
            pad_id = tokenizer.get_vocab()[pad["content"] if isinstance(pad, dict) else pad]
        except Exception as error:  # The library raises nothing narrower.
            raise InputError(f"cannot read the tokenizer in {folder}: {error}") from error
        spec, params = weights.load_text(folder, self.spec.dtype)
        length = len(params["positions"])
        tokenizer.no_padding()
        end = tokenizer.encode("").ids[-1] if spec.causal else None
        tokenizer.enable_truncation(length)
        tokenizer.enable_padding(pad_id=pad_id, length=length)
        words = len(params["words"]["embedding"])
        tower = TextTower(spec.with_fused_attention(length), words, self.spec.summary_width, end)
        params = replicated(params, spec.dtype)
        return tokenizer, Streamer(tower, params, default_tuning().backbone_texts)


def _hashed(text: str) -> tuple[str, str]:
    """A text's key in the cache, and the text as the tower reads it."""
    encoded = text[:MAX_CHARACTERS].lower().encode(errors="replace")
    return hashlib.sha256(encoded).hexdigest()[:32], encoded.decode()
