"""What a person watching sees: a progress bar, TensorBoard's scalars and an optional trace."""

import sys
from pathlib import Path

import jax
import tensorboardX
from tqdm import tqdm


class Monitor:
    """Only the first process shows or writes anything, a trace aside."""

    def __init__(
        self, folder: Path, start: int, total: int, profile: bool, title: str = "training"
    ) -> None:
        self._folder, leads = folder, jax.process_index() == 0
        # A resumed run repeats the steps after its checkpoint; `purge_step` hides the first try.
        self._writer = (
            tensorboardX.SummaryWriter(str(folder), purge_step=start + 1) if leads else None
        )
        self._bar = tqdm(desc=title, unit=" steps", initial=start, total=total, disable=not leads)
        self._wants_trace, self._tracing = profile, False

    def steps(self, step: int, losses: dict[str, float], rate: float, unit: str) -> None:
        """Records the losses for each example. The trace covers the second logging interval."""
        self._scalars(step, "train", losses | {f"{unit}_per_second": rate})
        shown = ", ".join(f"{name} {value:.3f}" for name, value in losses.items())
        self._bar.set_postfix_str(f"{rate:,.0f} {unit}/s, {shown}", refresh=False)
        self._bar.update(step - self._bar.n)
        self._end_trace()
        if self._wants_trace:
            jax.profiler.start_trace(self._folder)
            self._wants_trace, self._tracing = False, True

    def epoch(self, step: int, epoch: int, metrics: dict[str, float]) -> None:
        """Records the validation metrics."""
        self._scalars(step, "valid", metrics)
        if self._writer and metrics:
            shown = ", ".join(f"{name.upper()} {value:.3f}" for name, value in metrics.items())
            self._bar.write(f"Epoch {epoch}, valid: {shown}", file=sys.stderr)

    def close(self) -> None:
        """Flushes everything."""
        self._end_trace()
        self._bar.close()
        if self._writer:
            self._writer.close()

    def _end_trace(self) -> None:
        if self._tracing:
            jax.profiler.stop_trace()
        self._tracing = False

    def _scalars(self, step: int, group: str, values: dict[str, float]) -> None:
        for name, value in values.items() if self._writer else ():
            self._writer.add_scalar(f"{group}/{name}", value, step)  # type: ignore[union-attr]
