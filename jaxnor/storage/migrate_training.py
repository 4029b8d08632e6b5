"""The data of a run or a comparison that an earlier release began, as that release saw them."""

import dataclasses

from jaxnor.data_pipeline.catalogue.kinds import TOP
from jaxnor.data_pipeline.prepare import comment_filters
from jaxnor.data_pipeline.prepare.dataset import Dataset, DataSpec, digest
from jaxnor.data_pipeline.prepare.vocabulary import encode_all, tokenise


def data_as_recorded(
    saved: dict[str, str], dataset: Dataset, spec: DataSpec
) -> tuple[Dataset, dict[str, str]]:
    """The dataset to go on with, and its fingerprints in the form of the `saved` ones."""
    if "words" not in saved and len(dataset.words):
        dataset = _with_english_words(dataset, spec)
    found = dataset.fingerprints()
    if "words" not in saved:
        del found["words"]
    if "outfits" not in saved and spec.slots:  # Kinds were then told by whether each is a top.
        items = dataset.items
        found["items"] = digest((items.ids, items.kinds.are(TOP).tolist(), items.groups.tolist()))
        del found["outfits"]
    return dataset, found


def _with_english_words(dataset: Dataset, spec: DataSpec) -> Dataset:
    """Every comment filtered as English, and split only at spaces and punctuation."""
    train = dataset.comments["train"]
    if dataset.comment_source == "catalogue":
        given = dataset.items, dataset.pairs["train"].tolist(), train
        train = comment_filters.kept(*given, spec.drop_chatter, spec.drop_absent, lambda _: True)
    texts = (tokenise(text, by_character=False) for of_pair in train for text in of_pair)
    vocabulary, words = encode_all(texts, spec.vocabulary_size, spec.max_words)
    comments = dataset.comments | {"train": train}
    return dataclasses.replace(dataset, comments=comments, vocabulary=vocabulary, words=words)
