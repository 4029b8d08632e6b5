"""A pretrained backbone's vectors of texts, which can be compared with those of pictures."""

import functools
import hashlib
import itertools
from collections.abc import Callable, Sequence

import jax
import numpy as np
from jaxtyping import Float
from tqdm import tqdm

from jaxnor.data_pipeline.errors import InputError
from jaxnor.data_pipeline.files.json_files import read_json
from jaxnor.data_pipeline.stores.feature_cache import Arrays, FeatureCache
from jaxnor.model.text_tower import TextTower
from jaxnor.pretrained import hub, weights
from jaxnor.pretrained.features import BackboneFeatures
from jaxnor.runtime.chunks import padded

AT_ONCE = 16  # Texts go through the tower this many together, or one by one if they are few.
MAX_CHARACTERS = 2000  # That are tokenised. The tower reads only the first 63 tokens.


def unit(x: Float[np.ndarray, "*row width"]) -> Float[np.ndarray, "*row width"]:
    """Rows of length one, in float32. Zeros stay zeros."""
    x = x.astype(np.float32)
    return x / np.maximum(np.linalg.norm(x, axis=-1, keepdims=True), 1e-6)


class TextFeatures:
    """Turns texts into unit vectors. The weights are read only when a new text needs them."""

    def __init__(self, backbone: BackboneFeatures) -> None:
        self._name, self._digest = backbone.name, backbone.digest
        self._spec, self._cache_dir = backbone.spec, backbone.cache_dir

    @classmethod
    def of(cls, backbone: BackboneFeatures) -> "TextFeatures | None":
        """The backbone's text tower, if it has one and a tokenizer. Nothing is downloaded yet."""
        reads = backbone.spec.family == "siglip"
        return cls(backbone) if reads and hub.has_text(backbone.name, backbone.cache_dir) else None

    def __call__(
        self, texts: Sequence[str], *, keep: bool = True
    ) -> Float[np.ndarray, "text width"]:
        """A row for each text. With `keep`, new ones go into the cache."""
        if not texts:
            return np.zeros((0, self._spec.width), np.float32)
        encoded = [text[:MAX_CHARACTERS].lower().encode(errors="replace") for text in texts]

        def compute(positions: list[int]) -> Arrays:
            new, parts = [encoded[at].decode() for at in positions], []
            size = 1 if len(new) <= AT_ONCE // 4 else AT_ONCE
            with tqdm(desc="texts", total=len(new), unit=" texts", delay=3, leave=False) as bar:
                for start in range(0, len(new), size):
                    parts.append(self._embed(new[start : start + size], size))
                    bar.update(len(parts[-1]))
            return {"vector": np.concatenate(parts)}

        cache = FeatureCache(self._cache_dir, f"{self._digest[:16]}-text-{self._spec.dtype}")
        hashes = [hashlib.sha256(text).hexdigest()[:32] for text in encoded]
        return cache.fetch(hashes, compute, keep=keep)["vector"]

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
    def _embed(self) -> Callable[[list[str], int], np.ndarray]:
        """From some texts, and the number of rows to pad them to, to their vectors."""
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
        tower = TextTower(found.spec, len(found.params["words"]["embedding"]), self._spec.width)
        compiled = jax.jit(tower.apply)
        variables = jax.device_put({"params": found.params}, jax.local_devices()[0])

        def embed(texts: list[str], size: int) -> np.ndarray:
            tokens = np.array([tokenizer.encode(text).ids for text in texts], np.int32)
            return np.asarray(compiled(variables, padded(tokens, size)))[: len(texts)]

        return embed
