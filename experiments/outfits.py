"""Whole outfits of any kinds: the configuration that we recommend.

    python -m jaxnor.main --config experiments/outfits.py --data DIR
    python -m jaxnor.main --config experiments/outfits.py:text --data DIR     # Titles too.
    python -m jaxnor.main --config experiments/outfits.py:dinov2 --data DIR   # A lighter backbone.

The values were chosen on MANGO's validation split. docs/outfits.md has times and scores.
"""

from ml_collections import ConfigDict

from jaxnor import InputError
from jaxnor import config as configs

VARIANTS: dict[str, dict[str, object]] = {
    "": {},
    "text": {"model.text": True},
    "dinov2": {"backbone.name": "facebook/dinov2-small"},
}


def get_config(variant: str = "") -> ConfigDict:
    """The default, or one of `VARIANTS`."""
    config = configs.defaults()
    config.data.max_items = 7

    config.model.name = "outfits"
    config.model.towers = 6
    config.model.tower_width = 384
    config.model.retrieval_width = 48
    config.model.input_dropout = 0.3
    config.model.hidden_dropout = 0.2
    config.model.outfit_loss = 2.0

    config.optimiser.learning_rate = 2e-3
    config.optimiser.l2 = 0.0
    config.optimiser.weight_decay = 0.05
    config.optimiser.average = 0.98
    config.train.batch_size = 0  # 128, and more where there are the devices and the outfits.
    config.train.epochs = 30
    config.train.patience = 3

    config.demo = ("model.towers=2", "optimiser.learning_rate=0.01")
    config.demo += ("train.min_epochs=16", "train.epochs=16")
    if variant not in VARIANTS:
        raise InputError(f"no variant is named {variant}; there are text and dinov2")
    return configs.override(config, VARIANTS[variant])
