"""The trained baselines of NOR's paper (section 5.1), with NOR's optimiser and batches.

    python -m jaxnor.main --config experiments/baselines.py:bpr_dae [--data DIR]

The name after the colon picks one. `jaxnor compare` runs them all, and docs/comparison.md
describes each.
"""

from ml_collections import ConfigDict

from jaxnor import InputError
from jaxnor import config as configs

# NOR's learning rate, or a tenth of it for the deep network that trains from scratch.
RATES = {"nrt": 1e-3, "dvbpr": 1e-4, "setrnn": 1e-3, "ibr": 1e-3, "bpr_dae": 1e-3}


def get_config(name: str = "bpr_dae") -> ConfigDict:
    """One of `RATES`."""
    if name not in RATES:
        raise InputError(f"no baseline is named {name}; there are {', '.join(RATES)}")
    config = configs.defaults()
    config.model.name = name
    config.model.cross_attention = False
    config.optimiser.learning_rate = RATES[name]
    config.data.comments = name == "nrt"
    config.demo = configs.load("nor" if name in ("nrt", "dvbpr") else "nor_plus").demo
    return config
