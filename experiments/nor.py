"""NOR with the values of its paper (Lin et al., TKDE, section 4.2).

    python -m jaxnor.main --config experiments/nor.py [--data DIR]
    python -m jaxnor.main --config experiments/nor.py:wlf           # With a part taken out.

Without --data, it trains on the synthetic demo wardrobe, at a small size and with no download.
docs/results.md has its times and scores. `jaxnor config nor` explains every setting.
"""

from ml_collections import ConfigDict

from jaxnor import InputError
from jaxnor import config as configs

ABLATIONS: dict[str, dict[str, bool]] = {
    "cg": {"data.comments": False},  # No comment generation.
    "lf": {"data.comments": False, "model.pictures": False},  # Latent factors only.
    "wlf": {"model.latent_factors": False},  # Without latent factors.
    "no": {"model.mutual_attention": False, "model.cross_attention": False},  # No attention.
    "ma": {"model.cross_attention": False},  # Mutual attention only.
    "ca": {"model.mutual_attention": False},  # Cross-modality attention only.
}


def get_config(ablation: str = "") -> ConfigDict:
    """The full model, or one of `ABLATIONS`."""
    config = configs.defaults()
    config.data.picture_size = 224
    config.model.channels = 32  # D1 = D2
    config.model.pool = 16
    config.model.item_width = 300  # m = 600
    config.model.match_width = 256  # n
    config.model.word_width = 300  # e
    config.model.state_width = 512  # q
    config.optimiser.learning_rate = 1e-3
    config.optimiser.l2 = 1e-4
    config.optimiser.clip = 5.0
    config.train.batch_size = 64
    config.decode.beam_size = 3

    config.demo = ("data.picture_size=48", "train.epochs=2")
    if ablation and ablation.lower() not in ABLATIONS:
        raise InputError(f"no ablation is named {ablation}; there are {', '.join(ABLATIONS)}")
    return configs.override(config, ABLATIONS.get(ablation.lower(), {}))
