"""Fashion++ for two CPU cores and a thousand photos.

    python -m jaxnor.main --config experiments/fashionpp_small.py --data ccp/

It downloads DINOv2-small once. The values were chosen on the validation photos of Clothing
Co-Parsing (CCP). docs/editing.md has its time and scores.
"""

from ml_collections import ConfigDict

from jaxnor import config as configs


def get_config() -> ConfigDict:
    """Narrow networks on tall pictures, with the departures that make short training pay."""
    config = configs.load("fashionpp")
    config.data.update(height=96, width=48, parsed_size=280)
    config.parser.update(width=96, blocks=2, learning_rate=2e-3, epochs=5, decay_epochs=27)
    config.shape.update(width=8, halvings=4, residuals=1, squared=0.0, cross_entropy=1.0)
    config.shape.update(kl=1e-4, learning_rate=2e-3, epochs=8, decay_epochs=16)
    config.texture.update(encoder_width=8, generator_width=12, discriminator_width=12)
    config.texture.update(halvings=3, residuals=2, shortcut=True, pixel=20.0)
    config.texture.update(perceptual=5.0, perceptual_size=70, perceptual_blocks=2)
    config.texture.update(learning_rate=1e-3, batch_size=4, epochs=2, decay_epochs=3)
    config.classifier.update(standardise=True, weight_decay=1e-2)
    config.edit.update(step=0.6, even_steps=True, photo_detail=True)
    return config
