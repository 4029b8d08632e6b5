"""From a recommender's config to its Flax module."""

from ml_collections import ConfigDict

from jaxnor import config as configs
from jaxnor.config import own_models, recommender
from jaxnor.config.compute import tuning
from jaxnor.data_pipeline.errors import InputError
from jaxnor.model.backbone import REGION_WIDTH, BackboneSpec
from jaxnor.model.beam_search import SearchSpec
from jaxnor.model.interface import OutfitModel
from jaxnor.model.nor import Nor
from jaxnor.model.nor_plus import NorPlus
from jaxnor.model.registry import MODELS
from jaxnor.model.spec import ModelSpec, computed_as


def model_class(config: ConfigDict, own: type[OutfitModel] | None) -> type[OutfitModel]:
    """The user's own class, or the one that the config names. Checks that its settings fit it."""
    model = config.model
    name = model.name
    if own is None and not model.code and name not in MODELS:
        raise InputError(
            f"model.name is {name!r}, not one of {', '.join(MODELS)}. A model of your own is "
            "defined in the config file, or passed to the Python API as model=YourClass"
        )
    kind = own or (own_models.named(name, model.code) if model.code else MODELS[name])
    if kind is Nor and model.pictures and config.data.picture_size % model.pool:
        raise InputError(f"data.picture_size must be a multiple of model.pool ({model.pool})")
    if kind is Nor and not model.pictures and (config.data.comments or not model.latent_factors):
        raise InputError(
            "model.pictures=false needs model.latent_factors=true, data.comments=false"
        )
    if kind is NorPlus and (2 * model.channels != REGION_WIDTH or not model.pictures):
        raise InputError(
            f"nor_plus needs model.pictures=true and model.channels={REGION_WIDTH // 2}"
        )
    if config.backbone.tuned_blocks and kind.reads != "backbone":
        raise InputError(f"backbone.tuned_blocks needs a model that reads a backbone, not {name}")
    if config.backbone.tuned_blocks and config.backbone.merge_tokens:
        raise InputError("backbone.merge_tokens needs backbone.tuned_blocks=0")
    if model.text and kind.reads_regions:
        raise InputError("model.text applies to models of whole outfits")
    if config.backbone.merge_tokens and kind.reads_regions:
        raise InputError("backbone.merge_tokens applies to models of whole outfits")
    if config.data.max_items < 2:
        raise InputError("data.max_items must be at least 2")
    return kind


def build(
    kind: type[OutfitModel],
    config: ConfigDict,
    items: int,
    words: int,
    backbone: BackboneSpec | None,
    kinds: int = 2,
) -> OutfitModel:
    """The module for a catalogue with this many trained items, words and kinds."""
    spec = configs.section(
        ModelSpec,
        config.model,
        items=items,
        kinds=kinds,
        vocabulary=words * kind.writes_comments,
        tuned=backbone if backbone and backbone.tuned_blocks else None,
        **computed_as(tuning(config)),
    )
    own = [x for x in own_models.settings_of(kind) if f"model.{x}" not in recommender.SETTINGS]
    return kind(spec, **{name: config.model[name] for name in own if name in config.model})


def search(config: ConfigDict) -> SearchSpec:
    """The beam search's settings."""
    return configs.section(SearchSpec, config.decode, max_words=config.data.max_words)
