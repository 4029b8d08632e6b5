import numpy as np
import pytest

import jaxnor
from jaxnor.data_pipeline.catalogue.kinds import Kinds
from jaxnor.data_pipeline.prepare.attributes import ClaimReader
from jaxnor.evaluation.holdout import Holdout
from tests.support import warnings_logged

HINDI = "यह स्कर्ट बहुत सुंदर है"
CHINESE = "这条裙子很漂亮"
RUSSIAN = "очень красивая юбка"


@pytest.mark.parametrize("text", [HINDI, CHINESE, RUSSIAN])
def test_rouge_reads_other_scripts(text):
    same, english = ({"candidate": x, "references": [x]} for x in (text, "love the skirt"))
    found = jaxnor.score_text([same])
    assert {scores["f"] for scores in found["mean"].values()} == {1}
    assert found["words"] == "unicode"
    with warnings_logged() as said:
        assert jaxnor.score_text([same, english])["mean"]["rouge-1"]["f"] == 0.5
    assert "discards most of 2 of the 4 texts" in said.getvalue()
    assert jaxnor.score_text([same, english], words="unicode")["mean"]["rouge-1"]["f"] == 1


def test_a_runs_evaluation_reads_other_scripts():
    held = Holdout({}, np.array([[0, 1]]), [[CHINESE]], np.zeros(2))
    text = held.measure_comments(
        lambda _: [CHINESE[:4]], ClaimReader({}, Kinds.of(["top", "bottom"]))
    ).summary["text"]
    assert (text["rouge-1"]["p"], text["rouge-1"]["r"]) == (1, round(4 / 7, 5))
