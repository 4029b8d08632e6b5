"""For callers that have yet to move to `results.judge_of`."""

from types import SimpleNamespace
from typing import Any

import numpy as np

from jaxnor.scoring.judge import model_judge


def judge_of(engine: Any) -> Any:
    """A finished set model, over the run's own items."""
    kinds = engine.own.kinds.among(engine.kinds)
    judge = model_judge(engine.scorer, engine.own.items, kinds, engine.trained.model.prior)
    items = engine.own.items(np.arange(len(kinds)))
    return SimpleNamespace(**judge._asdict(), rate=judge.score, items=items)
