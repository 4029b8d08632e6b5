"""Work that an earlier release began goes on with the data as that release saw them."""

import unicodedata

from jaxnor.data_pipeline.prepare import dataset
from jaxnor.storage.migrate import data_as_recorded
from tests.data_pipeline.prepare.test_languages import CHINESE, GERMAN, prepared
from tests.support import write_catalogue


def decomposed(text):
    return unicodedata.normalize("NFD", text)


def test_an_ordinary_catalogue_has_the_fingerprints_that_the_first_release_gave_it(tmp_path, cache):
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
    found, fingerprints = data_as_recorded({}, dataset.prepare(tmp_path, spec, cache), spec)
    del fingerprints["pictures"]
    assert fingerprints == {
        "items": "7b23d2c862a529f3",
        "pairs": "b915d134539b84c6",
        "comments": "a19d67465dcb208d",
        "candidates": "01a5411df9b0cfc2",
    }
    assert set(found.vocabulary.words[4:]) == set(
        "only $ 19 . 99 \u2764 \ufe0f très chic सुंदर कपड़े".split()
    )


def test_a_record_without_words_keeps_its_own_words_and_filters(tmp_path, cache):
    today = prepared(tmp_path, cache, [CHINESE, GERMAN], drop_absent=True)
    spec = dataset.DataSpec(drop_absent=True)
    assert today.comments["train"] == [[GERMAN, CHINESE]]
    found, fingerprints = data_as_recorded({}, today, spec)
    assert (found.comments["train"], found.vocabulary.words[4:]) == ([[CHINESE]], [CHINESE])
    assert fingerprints["comments"] != today.fingerprints()["comments"]
    found, fingerprints = data_as_recorded(today.fingerprints(), today, spec)
    assert found is today
    assert fingerprints == today.fingerprints()


def test_an_earlier_record_of_pairs_tells_other_groups_and_whole_outfits_apart(tmp_path, cache):
    def as_recorded(**settings):
        spec = dataset.DataSpec(picture_size=8, **settings)
        return data_as_recorded({}, dataset.prepare(tmp_path, spec, cache), spec)[1]

    write_catalogue(tmp_path, "ab", "x", "top,bottom\na,x\nb,x")
    first = as_recorded()
    assert list(first) == ["items", "pictures", "pairs", "comments", "candidates"]
    assert as_recorded(slots=())["items"] != first["items"]
    rows = zip((tmp_path / "items.csv").read_text().splitlines(), ["group", *"122"], strict=True)
    (tmp_path / "items.csv").write_text("\n".join(map(",".join, rows)))
    assert [name for name, x in as_recorded().items() if x != first[name]] == ["items"]
