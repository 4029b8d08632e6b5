"""What a config's `compute` section makes of this hardware."""

import jax
from jax.experimental.compilation_cache import compilation_cache
from ml_collections import ConfigDict

from jaxnor.config.loading import section
from jaxnor.data_pipeline.files.folders import default_cache, is_writable
from jaxnor.runtime.hardware import Tuning, default_tuning
from jaxnor.training.schedule import Schedule


def tuning(config: ConfigDict) -> Tuning:
    """This hardware's settings, under those that the config sets."""
    usual = default_tuning(config.compute.get("tuned_for"))
    return section(Tuning, config.compute, **vars(usual))


def use_compilation_cache(config: ConfigDict) -> None:
    """Keeps compiled programs between processes, unless JAX has been told where already.

    Without a cache that can be written to, programs are simply compiled each time.
    """
    wanted = config.compute.compilation_cache and not jax.config.jax_compilation_cache_dir  # type: ignore[attr-defined]
    if wanted and is_writable(folder := default_cache() / "compiled"):
        jax.config.update("jax_compilation_cache_dir", str(folder))
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.1)
        compilation_cache.reset_cache()  # JAX looks for a cache only once.


def schedule(config: ConfigDict, epochs: int, min_epochs: int, patience: int) -> Schedule:
    """When to log, save and stop."""
    tuned = tuning(config)
    return Schedule(
        epochs=epochs,
        min_epochs=min_epochs,
        patience=patience,
        checkpoint_minutes=config.train.checkpoint_minutes,
        steps_per_dispatch=tuned.steps_per_dispatch,
        log_every=tuned.log_every,
        threads=config.compute.threads,
        streamed_steps=config.compute.steps_per_dispatch or min(4, tuned.steps_per_dispatch),
    )
