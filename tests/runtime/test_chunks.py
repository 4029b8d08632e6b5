import numpy as np

from jaxnor.runtime.chunks import in_chunks, prefetched


def test_every_call_has_one_shape_and_the_padding_is_dropped():
    calls = []

    def summed(one, other):
        calls.append(one.tolist())
        return {"sum": one + other["x"]}

    found = in_chunks(summed, 3, np.arange(5), {"x": 10 * np.arange(5)})
    assert calls == [[0, 1, 2], [3, 4, 4]]
    assert found["sum"].tolist() == [0, 11, 22, 33, 44]


def test_values_are_made_ahead_of_their_use():
    made = []
    values = (made.append(number) or number for number in range(4))
    assert [(x, len(made)) for x in prefetched(values, 2)] == [(0, 3), (1, 4), (2, 4), (3, 4)]
