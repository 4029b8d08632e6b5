import tracemalloc
import unicodedata

from jaxnor.data_pipeline.catalogue import items
from jaxnor.data_pipeline.catalogue.kinds import Kinds
from jaxnor.data_pipeline.catalogue.reading import Catalogue
from jaxnor.data_pipeline.prepare import dataset, splits
from tests.support import write_catalogue


def decomposed(text):
    return unicodedata.normalize("NFD", text)


def test_given_splits_make_lists_in_a_few_bytes_a_candidate():
    count = 3000
    table = items.ItemTable(
        [str(n) for n in range(count)], Kinds.of(["top", "bottom"] * (count // 2)), [], {}
    )
    catalogue = Catalogue(table, {(n, n + 1): "test" for n in range(0, count, 2)}, {}, {})
    split_of, queries = splits.assign(catalogue, 0)
    tracemalloc.start()
    lists = splits.candidate_lists(catalogue, split_of, queries, 100, 0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert [len(listed) for listed in lists.values()] == [101] * count
    assert peak < 20 * 101 * count


def test_an_ordinary_catalogue_keeps_the_fingerprints_that_its_runs_resume_by(tmp_path, cache):
    """The expected values are from release 0.1.0."""
    tops, bottoms = ([decomposed(f"{'éf'[n % 2]}{k}{n}") for n in range(30)] for k in "tb")
    pairs = [f"{tops[n % 30]},{bottoms[n * 7 % 29]}" for n in range(90)]
    texts = ["Only $19.99 \u2764\ufe0f", "love the hat", "thanks!", "Très chic", "सुंदर कपड़े"]
    rows = (f"{pair},{['train', 'valid', 'test'][n % 7 % 3]}" for n, pair in enumerate(pairs))
    comments = (f"{pair},{texts[n % 5]}" for n, pair in enumerate(pairs))
    write_catalogue(
        tmp_path,
        tops,
        bottoms,
        "\n".join(["top,bottom,split", *rows]),
        comments="\n".join(["top,bottom,comment", *comments]),
    )
    lines = (tmp_path / "items.csv").read_text(encoding="utf-8").splitlines()
    groups = ["group", *[decomposed("Été"), "fall", "Fall"] * 20]
    text = "\n".join(map(",".join, zip(lines, groups, strict=True)))
    (tmp_path / "items.csv").write_text(text, encoding="utf-8")
    spec = dataset.DataSpec(picture_size=8, negatives=5, drop_chatter=True, drop_absent=True)
    found = dataset.prepare(tmp_path, spec, cache)
    fingerprints = {k: v for k, v in found.fingerprints().items() if k != "pictures"}
    assert fingerprints == {
        "items": "7b23d2c862a529f3",
        "pairs": "b915d134539b84c6",
        "comments": "a19d67465dcb208d",
        "candidates": "01a5411df9b0cfc2",
    }
    assert set(found.vocabulary.words[4:]) == set(
        "only $ 19 . 99 \u2764 \ufe0f très chic सुंदर कपड़े".split()
    )
