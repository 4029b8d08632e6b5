"""Fashion++ for two CPU cores and a thousand photos.

    python -m jaxnor.main --config experiments/fashionpp_small.py --data ccp/

It downloads DINOv2-base once. The values were chosen on held-out training and validation photos of
Clothing Co-Parsing (CCP). docs/editor.md has its time and scores.
"""

from ml_collections import ConfigDict

from jaxnor import config as configs


def get_config() -> ConfigDict:
    """Narrow networks on tall pictures, with the departures that make short training pay."""
    config = configs.load("fashionpp")
    config.data.update(height=96, width=48, parsed_size=504, close_up_width=196, true_skirts=True)
    config.backbone.update(name="facebook/dinov2-base", middle_block=8)
    config.parser.update(width=96, blocks=2, learning_rate=2e-3, batch_size=8)
    config.parser.update(epochs=2, decay_epochs=8)
    config.shape.update(width=8, halvings=4, residuals=1, squared=0.0, cross_entropy=1.0)
    config.shape.update(kl=1e-4, learning_rate=2e-3, epochs=8, decay_epochs=16)
    config.texture.update(encoder_width=8, generator_width=12, discriminator_width=12)
    config.texture.update(halvings=3, residuals=2, shortcut=True, contrast=True, pixel=20.0)
    config.texture.update(perceptual=5.0, perceptual_size=70, perceptual_blocks=2, ablation_code=0)
    config.texture.update(learning_rate=1e-3, batch_size=4, epochs=2, decay_epochs=3)
    config.classifier.update(standardise=True, weight_decay=1e-2)
    config.edit.update(step=0.7, even_steps=True, by_gain=True, pull=0.15, least_gain=0.2)
    return config
