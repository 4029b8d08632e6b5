"""NOR+: tops and bottoms, with comments, on a pretrained backbone that is downloaded once.

    python -m jaxnor.main --config experiments/nor_plus.py --data DIR
    python -m jaxnor.main --config experiments/nor_plus.py:dinov2 --data DIR   # A lighter backbone.
    python -m jaxnor.main --config experiments/nor_plus.py:tuned --data DIR    # For accelerators.

The values were chosen on MANGO's validation split. docs/results.md has times and scores, and
`jaxnor config nor_plus` explains every setting. For whole outfits, use outfits.py.
"""

from ml_collections import ConfigDict

from jaxnor import InputError
from jaxnor import config as configs

VARIANTS: dict[str, dict[str, object]] = {
    "": {},
    "dinov2": {"backbone.name": "facebook/dinov2-small"},
    "tuned": {"backbone.tuned_blocks": 2},
}


def get_config(variant: str = "") -> ConfigDict:
    """The default, or one of `VARIANTS`."""
    config = configs.defaults()
    config.backbone.name = "google/siglip-base-patch16-224"
    config.data.templates = True
    config.data.drop_chatter = True
    config.data.drop_absent = True

    config.model.name = "nor_plus"
    config.model.item_width = 64
    config.model.match_width = 64
    config.model.word_width = 64
    config.model.state_width = 256
    config.model.word_guess = 1.0  # These two were chosen on H&M's descriptions.
    config.model.word_dropout = 0.3

    config.optimiser.learning_rate = 7e-4
    config.optimiser.comment_rate = 4.0
    config.optimiser.l2 = 0.0
    config.optimiser.weight_decay = 0.05
    config.optimiser.average = 0.98
    config.train.batch_size = 128
    config.train.epochs = 40
    config.train.min_epochs = 15  # The decoder needs about this many on a small catalogue.
    config.train.patience = 4
    config.decode.no_repeat = 3

    config.demo = ("backbone.name=facebook/dinov2-small", "data.picture_size=98", "train.epochs=4")
    if variant not in VARIANTS:
        raise InputError(f"no variant is named {variant}; there are dinov2 and tuned")
    return configs.override(config, VARIANTS[variant])
