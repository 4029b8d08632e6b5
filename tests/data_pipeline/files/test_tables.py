"""Tables as spreadsheets, shops and Macs write them."""

import csv
import random

import pytest

from jaxnor import InputError
from jaxnor.data_pipeline.files import tables
from tests.support import warnings_logged


def cells(folder, text, name="a.csv"):
    (folder / name).write_text(text, encoding="utf-8", newline="")
    return [row["b"] for _, row in tables.read(folder / name, "ab")]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('a\tb\n1\t"Chic" is the word\n2\t"two\nlines"', ['"Chic" is the word', "two\nlines"]),
        ('a\tb\n"Big" 1\t"a ""fine"" one"\n2\t12" long', ['a "fine" one', '12" long']),
        ('a,b\n"1" ,"red, dark" \r\n"2" , "two\nlines" ', ["red, dark", "two\nlines"]),
        (f"a,b\n1,{'x' * 140_000}", ["x" * 140_000]),
    ],
    ids=["quotes in TSV", "both kinds in TSV", "spaces after quotes", "long"],
)
def test_ordinary_cells_are_read(tmp_path, text, expected):
    assert cells(tmp_path, text) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b,\n1,fine,\n2,nice, but the skirt is wrong,", "line 3: .* put quotes around"),
        (f"a,b\n1,{'x' * 1_000_001}", "line 2: .* limit of 1,000,000 characters"),
        ('a\tb\n1\t"open\n2\t"shut"\n3\tx', "line 2: check its quotation marks"),
        ('a\tb\n1\tx\n2\t"open', "line 3: check its quotation marks"),
    ],
    ids=["trailing commas", "too long", "open quote", "open at the end"],
)
def test_cells_are_never_cut_or_joined_in_silence(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        cells(tmp_path, text)


def test_a_column_without_a_name_is_mentioned(tmp_path):
    with warnings_logged() as said:
        assert cells(tmp_path, ",a,b,\n0,1,fine,\n1,2,nice, but wrong") == ["fine", "nice"]
    assert "line 3: a column without a name" in said.getvalue()


def test_a_row_that_spills_into_a_blank_last_column_is_mentioned(tmp_path):
    with warnings_logged() as said:
        assert cells(tmp_path, "a,b,c\n1,fine,\n2,nice, but wrong,") == ["fine", "nice"]
    assert "line 3: more cells than other lines" in said.getvalue()


def test_any_text_is_written_inert_and_read_back_whole(tmp_path):
    rng = random.Random(0)
    cells = ["".join(rng.choices("'=+-@1a,", k=rng.randint(1, 4))) for _ in range(500)]
    tables.write(tmp_path / "t.csv", ["=head"], [[cell] for cell in cells])
    assert [row["=head"] for _, row in tables.read(tmp_path / "t.csv", ["=head"])] == cells
    for [cell] in csv.reader((tmp_path / "t.csv").read_text().splitlines()):
        assert cell[0] not in "=+-@" or float(cell) < 0
