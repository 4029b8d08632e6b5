"""Every setting of the editor. The defaults are those of Fashion++'s supplement."""

from jaxnor.config import common
from jaxnor.config.setting import (
    AMOUNT,
    AMOUNT_OR_ZERO,
    COUNT,
    COUNT_OR_ZERO,
    SHARE,
    SWITCH,
    TEXT,
    Settings,
    group,
)


def _schedule(stage: str, rate: float, batch: int, epochs: int, decay_epochs: int) -> Settings:
    return group(
        stage,
        learning_rate=(rate, AMOUNT, "Adam's."),
        batch_size=(batch, COUNT, "Photos in a step, over all devices."),
        epochs=(epochs, COUNT, "At the full rate."),
        decay_epochs=(decay_epochs, COUNT_OR_ZERO, "More epochs, in which the rate falls to zero."),
    )


_DATA = group(
    "data",
    height=(256, COUNT, "Of the generators' pictures."),
    width=(256, COUNT, "Of the generators' pictures."),
    parsed_size=(448, COUNT, "The height of the parser's pictures."),
    close_up_width=(0, COUNT_OR_ZERO, "Parse close-ups this wide. 0 takes the photo as a square."),
    true_skirts=(False, SWITCH, "Edit a dress that starts below the waist as a skirt."),
)
_BACKBONE = group(
    "backbone",
    name=("facebook/dinov2-small", TEXT, "For the parser and the perceptual loss. May be empty."),
    middle_block=(0, COUNT_OR_ZERO, "The parser also reads the tokens after this many blocks."),
)
_PARSER = group(
    "parser", width=(192, COUNT, "Its features."), blocks=(3, COUNT, "Its residual blocks.")
) | _schedule("parser", 1e-3, 16, 10, 30)
_SHAPE = group(
    "shape",
    code=(8, COUNT, "Numbers that describe a garment's outline."),
    width=(16, COUNT, "Features. They double with each halving, up to eight times this."),
    halvings=(7, COUNT, "Of the picture. Fewer are taken where the map would be under 2 x 2."),
    residuals=(9, COUNT_OR_ZERO, "The generator's residual blocks."),
    squared=(10.0, AMOUNT_OR_ZERO, "The weight of the squared error."),
    cross_entropy=(0.0, AMOUNT_OR_ZERO, "The weight of a loss that the paper lacks."),
    kl=(1e-4, AMOUNT_OR_ZERO, "The weight of the VAE's divergence."),
) | _schedule("shape", 2e-4, 8, 100, 200)
_TEXTURE = group(
    "texture",
    code=(8, COUNT, "Numbers that describe a region's colour and fabric."),
    ablation_code=(3, COUNT_OR_ZERO, "Trains a second GAN with this code size; 0 for none."),
    encoder_width=(16, COUNT, "Features of the encoder's first layer."),
    generator_width=(64, COUNT, "Features of the generator's first layer."),
    discriminator_width=(64, COUNT, "Features of the discriminators' first layer."),
    halvings=(4, COUNT, "Of the picture."),
    residuals=(9, COUNT_OR_ZERO, "The generator's residual blocks."),
    shortcut=(False, SWITCH, "Carry each region's mean colour past both networks."),
    contrast=(False, SWITCH, "Two numbers of a code measure how patterned the cloth is."),
    adversarial=(1.0, AMOUNT_OR_ZERO, "The weight of the adversarial loss."),
    feature_matching=(10.0, AMOUNT_OR_ZERO, "The weight of the discriminators' feature loss."),
    perceptual=(10.0, AMOUNT_OR_ZERO, "The weight of the backbone's feature loss."),
    pixel=(0.0, AMOUNT_OR_ZERO, "The weight of a loss on pixels; not the paper's."),
    perceptual_size=(224, COUNT, "Pictures are resized to this for the backbone."),
    perceptual_blocks=(5, COUNT, "They are compared after each of this many first blocks."),
) | _schedule("texture", 2e-4, 8, 100, 100)
_CLASSIFIER = group(
    "classifier",
    standardise=(False, SWITCH, "Scale texture codes, and shape codes, to a spread of 1."),
    learning_rate=(1e-3, AMOUNT, "It falls tenfold after 1/2, 2/3 and 5/6 of the epochs."),
    weight_decay=(1e-4, AMOUNT_OR_ZERO, "On the classifier's weights."),
    batch_size=(128, COUNT, "Outfits in a step."),
    epochs=(120, COUNT, "Passes over the training outfits."),
)
_EDIT = group(
    "edit",
    step=(0.1, AMOUNT, "The size of each gradient step."),
    even_steps=(False, SWITCH, "Make the step a length. Otherwise a good outfit barely moves."),
    by_gain=(False, SWITCH, "Choose the garment that a typical one would best replace."),
    pull=(0.0, AMOUNT_OR_ZERO, "How much steps lean towards the typical garment."),
    least_gain=(0.0, SHARE, "An outfit is fine if its edit adds less to its probability."),
)
_EVALUATION = group("evaluation", neighbours=(10, COUNT, "The size of a ground-truth set: M."))
SETTINGS = (
    common.GENERAL | _DATA | common.BAD_PICTURES | _BACKBONE | _PARSER | _SHAPE
    | _TEXTURE | _CLASSIFIER | _EDIT | _EVALUATION | common.CHECKPOINTS | common.COMPUTE
)  # fmt: skip
