"""Fashion++ (Hsiao et al., ICCV 2019) with its supplement's sizes, for accelerators.

    python -m jaxnor.main --config experiments/fashionpp.py [--data DIR]

Without --data, small networks train on drawn figures, with no download. The full size has not been
trained. `jaxnor config fashionpp` explains every setting.
"""

from ml_collections import ConfigDict

from jaxnor import config as configs

DEMO = """
    backbone.name= data.height=64 data.width=32 data.parsed_size=96
    parser.width=48 parser.blocks=2 parser.learning_rate=0.004
    parser.epochs=10 parser.decay_epochs=15
    shape.width=8 shape.halvings=3 shape.residuals=1 shape.squared=0 shape.cross_entropy=1
    shape.learning_rate=0.003 shape.epochs=4 shape.decay_epochs=6
    texture.encoder_width=4 texture.generator_width=8 texture.discriminator_width=8
    texture.halvings=2 texture.residuals=1 texture.shortcut=true texture.pixel=20
    texture.ablation_code=0 texture.learning_rate=0.001 texture.epochs=1 texture.decay_epochs=1
    classifier.standardise=true edit.step=0.3 edit.even_steps=true
    edit.by_gain=true
"""


def get_config() -> ConfigDict:
    """The editor's defaults."""
    config = configs.defaults("editor")
    config.demo = tuple(DEMO.split())
    return config
