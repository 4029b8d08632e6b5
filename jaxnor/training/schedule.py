"""When training logs, saves and stops, and how far it has come."""

import dataclasses


@dataclasses.dataclass
class Progress:
    """What a checkpoint holds besides arrays. `step` is also the input pipeline's whole state."""

    step: int = 0
    best_step: int = 0
    best_score: float = -1.0
    stale_epochs: int = 0
    seconds: float = 0.0  # Spent in steps, without validation and saving.
    losses: list[dict[str, float]] = dataclasses.field(default_factory=list)
    epochs: list[dict[str, float]] = dataclasses.field(default_factory=list)


@dataclasses.dataclass(frozen=True)
class Schedule:
    """From the config's `train` and `compute` sections."""

    epochs: int
    min_epochs: int
    patience: int
    checkpoint_minutes: float
    steps_per_dispatch: int
    log_every: int
    threads: int
    streamed_steps: int  # For each dispatch, where batches carry their inputs.

    def is_over(self, progress: Progress, steps_per_epoch: int) -> bool:
        """Whether the epochs or the patience are used up."""
        return (
            progress.step >= self.epochs * steps_per_epoch or progress.stale_epochs >= self.patience
        )
