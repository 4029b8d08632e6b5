"""Lets equal models share their traced programs, since tracing is most of what a tiny run costs.

A program makes one trainer and one scorer, but the tests make hundreds, each with its own `jit`.
A test that counts compilations, or patches code that is traced, must ask for `fresh_traces`.
"""

import functools

import jax

from jaxnor.editing.networks import Network
from jaxnor.scoring.scorer import Scorer
from jaxnor.training import devices, optimiser, step

FIRST = {}


def _share(patch, kind, names, key):
    """An object takes these attributes from the first one that was made with the same key."""
    make = kind.__init__

    def shared(self, *given, **named):
        make(self, *given, **named)
        first = FIRST.setdefault((kind, key(self, *given)), self)
        vars(self).update({name: getattr(first, name) for name in names})

    patch.setattr(kind, "__init__", shared)


def share(patch):
    """Each key holds all that the shared functions read, besides their arguments."""
    _share(patch, Scorer, ["compiled"], lambda x, model, _, search: (model, search, x.tuning))
    _share(patch, Network, ["_apply"], lambda _, module, __: module)
    steps = ["compiled", "_compiled_steps", "_slice", "_join"]
    _share(patch, devices.Trainer, steps, lambda x, *given: (*given[:3], tuple(x.buckets)))
    patch.setattr(optimiser, "build", functools.cache(optimiser.build))
    patch.setattr(step, "initial_params", jax.jit(step.initial_params, static_argnums=(0, 1)))
