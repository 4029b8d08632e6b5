"""The config: its defaults (the paper's), overrides and validation."""

import dataclasses
import difflib
import inspect
import json
import math
import runpy
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from ml_collections import ConfigDict

from jaxnor.data_pipeline.errors import InputError
from jaxnor.editing import settings as editor_settings
from jaxnor.model.spec import ENCODERS

EXPERIMENTS = Path(__file__).parent / "experiments"


def defaults(system: str = "recommender") -> ConfigDict:
    """Every setting of the "recommender", or of the "editor" (see `editing/settings.py`).

    Values of None are chosen for the hardware (`training/hardware.py`).
    """
    if system == "editor":
        return editor_settings.defaults()
    config = ConfigDict()
    config.seed = 0  # Weights, batch order, negatives and dropout.
    config.demo = ()  # "name=value" overrides that apply when there is no --data.

    data = config.data = ConfigDict()
    data.picture_size = 224
    data.skip_bad_pictures = False  # Leave out items with unusable pictures instead of stopping.
    data.split_seed = 0  # The split and the candidate lists, where the catalogue has none.
    data.negatives = 100  # In each drawn candidate list.
    data.comments = True  # False is NOR-CG.
    data.templates = False  # Without comments.csv, learn sentences made from attributes.
    data.drop_chatter = False  # Do not train on "thanks for your comments".
    data.drop_absent = False  # Do not train on comments about items that are not in the pair.
    data.vocabulary_size = 92_295
    data.max_words = 30  # Longer comments are cut.
    data.max_comments = 8  # A pair with more gives a fresh sample of this many at each visit.

    model = config.model = ConfigDict()  # See `model/spec.py`.
    model.name = "nor"
    model.pictures = True
    model.latent_factors = True
    model.mutual_attention = True
    model.cross_attention = True
    model.channels = 32
    model.pool = 16
    model.item_width = 300
    model.match_width = 256
    model.word_width = 300
    model.state_width = 512
    model.towers = 4
    model.tower_width = 512
    model.retrieval_width = 64
    model.input_dropout = 0.4
    model.hidden_dropout = 0.3
    model.colour_weight = 1.5
    model.popularity_weight = 1.0
    model.hard_negatives = 4

    backbone = config.backbone = ConfigDict()  # For the models that read one.
    backbone.name = "google/siglip-base-patch16-224"  # On Hugging Face, or a folder.
    backbone.tuned_blocks = 0  # How many of the last blocks to fine-tune.

    optimiser = config.optimiser = ConfigDict()  # See `training/optimiser.py`.
    optimiser.learning_rate = 1e-3
    optimiser.l2 = 1e-4
    optimiser.clip = 5.0
    optimiser.weight_decay = 0.0
    optimiser.average = 0.0
    optimiser.backbone_rate = 0.01
    optimiser.comment_rate = 1.0

    train = config.train = ConfigDict()
    train.batch_size = 64  # Positive pairs in a step, over all devices.
    train.epochs = 30
    train.min_epochs = 1  # Earlier epochs are never chosen as the best.
    train.patience = 3  # Stop after this many epochs without a better validation AUC.
    train.checkpoint_minutes = 10.0  # Besides the one after each epoch.

    decode = config.decode = ConfigDict()  # See `model/beam_search.py`.
    decode.beam_size = 3
    decode.no_repeat = 0
    decode.specificity = 0.0
    decode.poor_below = 0.25  # The calibrated probability under which a match is marked as poor.

    config.evaluation = ConfigDict({"strict_ties": False})  # True: ties count zero, as in eq. 25.

    compute = config.compute = ConfigDict()
    compute.dtype = None  # "float32" or "bfloat16". Parameters are float32 in either case.
    compute.tuned_for = None  # "cpu", "gpu" or "tpu": whose defaults to take, on any hardware.
    compute.encoder = None  # "dense" or "sparse". An accelerator measures which is best.
    compute.sparse_gradient = True  # False is another way to say `encoder="dense"`.
    compute.picture_batch = None  # Pictures convolved at a time; 0 for all.
    compute.token_chunk = None  # Words in the output layer at a time.
    compute.steps_per_dispatch = None  # Steps whose batches are sent to the devices together.
    compute.log_every = None  # Steps between reads of the loss, the loop's only host sync.
    compute.resident_bytes = (
        None  # The most item inputs on each device. Past that, they are streamed.
    )
    compute.threads = 2  # Grain's.
    compute.compilation_cache = True
    compute.profile = False  # Trace some steps into the run's `tensorboard` folder.
    return config.lock()


def system_of(config: Mapping[str, Any] | ConfigDict) -> str:
    """Which of the two systems a config is for."""
    return "editor" if "edit" in config else "recommender"


_CHOICES = {
    "compute.dtype": ("float32", "bfloat16"),
    "compute.encoder": ENCODERS,
    "compute.tuned_for": ("cpu", "gpu", "tpu"),
}
_MAY_BE_ZERO = """seed split_seed tuned_blocks l2 weight_decay average backbone_rate input_dropout
    hidden_dropout colour_weight popularity_weight hard_negatives checkpoint_minutes no_repeat
    specificity poor_below picture_batch resident_bytes decay_epochs ablation_code residuals
    perceptual pixel adversarial feature_matching kl squared cross_entropy""".split()
_BELOW_ONE = ("average", "input_dropout", "hidden_dropout", "poor_below")


def load(name: str | Path) -> ConfigDict:
    """Runs `get_config` of a file or a packaged experiment. "nor:wlf" passes it "wlf"."""
    base, _, variant = (str(name), "", "") if Path(name).is_file() else str(name).partition(":")
    packaged = {path.stem: path for path in EXPERIMENTS.glob("[a-z]*.py")}
    path = Path(base)
    if not path.is_file():
        if base not in (path.stem, f"experiments/{path.stem}.py") or path.stem not in packaged:
            known = ", ".join(sorted(packaged))
            raise InputError(f"the config {base} is neither a file nor one of {known}")
        path = packaged[path.stem]
    try:
        get_config = runpy.run_path(str(path))["get_config"]
        if variant and not inspect.signature(get_config).parameters:
            raise InputError(f"the config {base} has no variants")
        return restore((get_config(variant) if variant else get_config()).to_dict())
    except InputError:
        raise
    except Exception as error:  # The file is the user's own program.
        raise InputError(f"{path}: get_config() failed with {error!r}") from error


def flatten(tree: Mapping[str, Any] | ConfigDict, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Each setting's dotted name and value."""
    for name, value in tree.items():
        if isinstance(value, Mapping | ConfigDict):
            yield from flatten(value, f"{prefix}{name}.")
        else:
            yield f"{prefix}{name}", value


def restore(saved: Mapping[str, Any]) -> ConfigDict:
    """A config from its dictionary. Settings that it lacks take their defaults."""
    return override(defaults(system_of(saved)), dict(flatten(saved)))


def override(config: ConfigDict, changes: Mapping[str, Any]) -> ConfigDict:
    """A copy with changes by dotted name. Text, as on a command line, is parsed."""
    result, known = ConfigDict(config.to_dict()).lock(), dict(flatten(defaults(system_of(config))))
    for name, value in changes.items():
        if name not in known:
            close = difflib.get_close_matches(name, known, n=1)
            raise InputError(f"no setting is named {name}" + "".join(f"; try {c}" for c in close))
        with result.ignore_type():
            result.update_from_flattened_dict({name: _checked(name, value, known[name])})
    return result


def _checked(name: str, given: Any, default: Any) -> Any:
    kind = str if name in _CHOICES else int if default is None else type(default)
    value: Any = given
    if isinstance(given, str) and kind is not str:
        try:
            value = json.loads(given.lower())
        except ValueError:
            value = _number(given)
    if value is None and default is None:
        return None
    if (kind, type(value)) in ((float, int), (tuple, list)) or (kind is bool and value in (0, 1)):
        value = kind(value)
    if type(value) is not kind or (name in _CHOICES and value not in _CHOICES[name]):
        wanted = {bool: "true or false", int: "a whole number", float: "a number"}.get(kind, "text")
        raise InputError(
            f"{name} must be {' or '.join(_CHOICES.get(name, [wanted]))}, not {given!r}"
        )
    field = name.rpartition(".")[2]
    if isinstance(value, int | float) and kind is not bool:
        if not math.isfinite(value) or value < 0 or (value == 0 and field not in _MAY_BE_ZERO):
            raise InputError(
                f"{name} must be {'0 or ' * (field in _MAY_BE_ZERO)}above 0, not {given}"
            )
        if field in _BELOW_ONE and value >= 1:
            raise InputError(f"{name} must be below 1, not {given}")
    return value


def _number(text: str) -> Any:
    """Forms such as ".5" and "1_000", which JSON lacks; otherwise the text itself."""
    for kind in (int, float):
        try:
            return kind(text)
        except ValueError:
            continue
    return text


def section(kind: type, values: ConfigDict, **extra: Any) -> Any:
    """A frozen dataclass, from those of a section's settings that it has and that are set."""
    names = {field.name for field in dataclasses.fields(kind)}
    return kind(**(extra | {k: v for k, v in values.items() if k in names and v is not None}))
