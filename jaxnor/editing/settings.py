"""Every setting of the editor. The defaults are the sizes and schedules of the supplement."""

from ml_collections import ConfigDict


def defaults() -> ConfigDict:
    """A stage holds its rate for `epochs`, then lowers it to zero over `decay_epochs`."""
    config = ConfigDict()
    config.seed = 0
    config.demo = ()  # "name=value" overrides that apply when there is no --data.

    data = config.data = ConfigDict()
    data.height = 256  # The generators' pictures.
    data.width = 256
    data.parsed_size = 448  # The parser's.
    data.skip_bad_pictures = False

    # For the parser and the perceptual loss. With "", the parser reads pixels and that loss is off.
    config.backbone = ConfigDict({"name": "facebook/dinov2-small"})

    parser = config.parser = ConfigDict()
    parser.width = 192
    parser.blocks = 3
    parser.learning_rate = 1e-3
    parser.batch_size = 16
    parser.epochs = 10
    parser.decay_epochs = 30

    shape = config.shape = ConfigDict()
    shape.code = 8
    shape.width = 16  # Doubles with each halving of the picture, up to eight times this.
    shape.halvings = 7  # Fewer are taken where the map would be under 2 x 2.
    shape.residuals = 9
    shape.squared = 10.0  # Loss weights. Cross-entropy is not in the paper; it learns sooner.
    shape.cross_entropy = 0.0
    shape.kl = 1e-4
    shape.learning_rate = 2e-4
    shape.batch_size = 8
    shape.epochs = 100
    shape.decay_epochs = 200

    texture = config.texture = ConfigDict()
    texture.code = 8
    texture.ablation_code = 3  # Trains a second GAN with this code, for the ablation; 0 for none.
    texture.encoder_width = 16
    texture.generator_width = 64
    texture.discriminator_width = 64
    texture.halvings = 4
    texture.residuals = 9
    texture.shortcut = False  # Carries each region's mean colour past both networks.
    texture.adversarial = 1.0  # Loss weights. The paper has no pixel loss.
    texture.feature_matching = 10.0
    texture.perceptual = 10.0
    texture.pixel = 0.0
    texture.perceptual_size = 224  # Pictures are resized to this for the backbone,
    texture.perceptual_blocks = 5  # and compared after each of its first blocks.
    texture.learning_rate = 2e-4
    texture.batch_size = 8
    texture.epochs = 100
    texture.decay_epochs = 100

    classifier = config.classifier = ConfigDict()
    classifier.standardise = False  # Scales texture codes, and shape codes, to a spread of 1.
    classifier.learning_rate = 1e-3  # A tenth of it after 1/2, 2/3 and 5/6 of the epochs.
    classifier.weight_decay = 1e-4
    classifier.batch_size = 128
    classifier.epochs = 120

    edit = config.edit = ConfigDict()
    edit.step = 0.1
    edit.even_steps = False  # Makes `step` a length. Otherwise a well-scored outfit barely moves.
    edit.photo_detail = False  # Recolours the photo's own cloth, in place of generated pixels.

    config.evaluation = ConfigDict({"neighbours": 10})  # M, the size of a ground-truth set.
    config.train = ConfigDict({"checkpoint_minutes": 10.0})

    compute = config.compute = ConfigDict()  # As in `jaxnor/config.py`.
    compute.dtype = None
    compute.steps_per_dispatch = None
    compute.log_every = None
    compute.resident_bytes = None
    compute.threads = 2
    compute.compilation_cache = True
    compute.profile = False
    return config.lock()
