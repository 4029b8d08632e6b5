import numpy as np
import pytest

from jaxnor.training import optimiser


@pytest.mark.parametrize(
    ("epochs", "expected"),
    [
        ({}, [1] * 8),
        ({"warmup_epochs": 1}, [0, 0.5, 1, 1, 1, 1, 1, 1]),
        ({"decay_epochs": 1.5}, [1, 0.75, 0.25, 0, 0, 0, 0, 0]),
        ({"warmup_epochs": 1, "decay_epochs": 1.5}, [0, 0.5, 1, 0.75, 0.25, 0, 0, 0]),
    ],
)
def test_the_rate_rises_and_then_falls_as_a_cosine(epochs, expected):
    """With a constant gradient, Adam's step is the rate."""
    adam = optimiser.build(optimiser.OptimiserSpec(1.0, l2=0.0, **epochs).in_epochs_of(2))
    params = {"x": np.zeros((), np.float32)}
    state, steps = adam.init(params), []
    for _ in expected:
        updates, state = adam.update({"x": np.float32(-1)}, state, params)
        steps.append(float(updates["x"]))
    assert steps == pytest.approx(expected, abs=1e-4)
