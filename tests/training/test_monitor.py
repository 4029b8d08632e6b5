import contextlib

import jax
import pytest

from jaxnor.training.monitor import Monitor


@pytest.mark.parametrize("process", [0, 1])
def test_only_the_first_process_shows_or_writes_anything(tmp_path, monkeypatch, capsys, process):
    monkeypatch.setattr(jax, "process_index", lambda: process)
    monitor = Monitor(tmp_path / "curves", 0, 4, profile=False)
    monitor.steps(2, {"match": 0.5}, 10.0, "pairs")
    monitor.epoch(2, 1, {"auc": 0.75})
    monitor.close()
    written = b"".join(path.read_bytes() for path in tmp_path.glob("curves/*"))
    assert (b"train/match" in written, b"valid/auc" in written) == (not process, not process)
    assert ("Epoch 1, valid: AUC 0.750" in capsys.readouterr().err) == (not process)


def test_the_trace_covers_the_second_logging_interval(tmp_path, monkeypatch):
    events = []

    @contextlib.contextmanager
    def trace(folder):
        events.append(folder)
        yield
        events.append("stop")

    monkeypatch.setattr(jax.profiler, "trace", trace)
    monitor = Monitor(tmp_path, 0, 3, profile=True)
    for step in (1, 2, 3):
        events.append(step)
        monitor.steps(step, {}, 1.0, "pairs")
    monitor.close()
    assert events == [1, tmp_path, 2, "stop", 3]
