"""What a person watching sees: a progress bar, TensorBoard's scalars and an optional trace."""

import contextlib
import sys
from collections.abc import Callable
from pathlib import Path

import jax
from tensorboardX import SummaryWriter
from tqdm import tqdm

Callback = Callable[[dict[str, float], int], object]  # Takes named figures, and their step.


class Monitor:
    """Only the first process shows or writes anything, a trace aside."""

    def __init__(
        self,
        folder: Path,
        start: int,
        total: int,
        profile: bool,
        title: str = "training",
        callback: Callback | None = None,
    ) -> None:
        self._callback = callback
        self._folder = folder
        self._leads = jax.process_index() == 0
        # A resumed run repeats the steps after its checkpoint; `purge_step` hides the first try.
        self._writer = SummaryWriter(str(folder), purge_step=start + 1, write_to_disk=self._leads)
        self._bar = tqdm(None, title, total, unit=" steps", initial=start, disable=not self._leads)
        self._wants_trace = profile
        self._trace = contextlib.ExitStack()

    def steps(self, step: int, losses: dict[str, float], rate: float, unit: str) -> None:
        """Records the losses for each example. The trace covers the second logging interval."""
        self._scalars(step, "train", losses | {f"{unit}_per_second": rate})
        shown = ", ".join(f"{name} {value:.3f}" for name, value in losses.items())
        self._bar.set_postfix_str(f"{rate:,.0f} {unit}/s, {shown}", refresh=False)
        self._bar.update(step - self._bar.n)
        self._trace.close()
        if self._wants_trace:
            self._trace.enter_context(jax.profiler.trace(self._folder))
            self._wants_trace = False

    def epoch(self, step: int, epoch: int, metrics: dict[str, float]) -> None:
        """Records the validation metrics."""
        self._scalars(step, "valid", metrics)
        if self._leads and metrics:
            shown = ", ".join(f"{name.upper()} {value:.3f}" for name, value in metrics.items())
            self._bar.write(f"Epoch {epoch}, valid: {shown}", file=sys.stderr)

    def close(self) -> None:
        """Flushes everything."""
        self._trace.close()
        self._bar.close()
        self._writer.close()

    def _scalars(self, step: int, group: str, values: dict[str, float]) -> None:
        named = {f"{group}/{name}": value for name, value in values.items()}
        for name, value in named.items():
            self._writer.add_scalar(name, value, step)
        if self._callback and self._leads and named:
            self._callback(named, step)
