"""Making a config: from the defaults, a file or a saved run, with checked overrides."""

import dataclasses
import difflib
import inspect
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from flax import traverse_util
from ml_collections import ConfigDict

from jaxnor.config import editor, own_models, recommender
from jaxnor.config.setting import Setting, Settings, Values
from jaxnor.data_pipeline.errors import InputError
from jaxnor.model.interface import OutfitModel
from jaxnor.model.registry import MODELS

SETTINGS = {"recommender": recommender.SETTINGS, "editor": editor.SETTINGS}


def defaults(system: str = "recommender") -> ConfigDict:
    """Every setting of the "recommender" or of the "editor". `jaxnor config NAME` explains them."""
    return _locked({name: setting.default for name, setting in SETTINGS[system].items()})


def _locked(values: dict[str, Any]) -> ConfigDict:
    """Types are checked by `override`, which takes more of them than the library does."""
    return ConfigDict(traverse_util.unflatten_dict(values, sep="."), type_safe=False).lock()


def system_of(config: Mapping[str, Any] | ConfigDict) -> str:
    """Which of the two systems a config is for."""
    return "editor" if "edit" in config else "recommender"


def load(name: str | Path) -> ConfigDict:
    """Runs `get_config` of a file or a packaged experiment. "nor:wlf" passes it "wlf"."""
    base, _, variant = (str(name), "", "") if Path(name).is_file() else str(name).partition(":")
    packaged = own_models.packaged()
    path = Path(base)
    if not path.is_file():
        if base not in (path.stem, f"experiments/{path.stem}.py") or path.stem not in packaged:
            known = ", ".join(sorted(packaged))
            raise InputError(f"the config {base} is neither a file nor one of {known}")
        path = packaged[path.stem]
    try:
        module = own_models.executed(path)
        get_config = vars(module)["get_config"]
        if variant and not inspect.signature(get_config).parameters:
            raise InputError(f"the config {base} has no variants")
        config = restore((get_config(variant) if variant else get_config()).to_dict())
    except InputError:
        raise
    except Exception as error:  # The file is the user's own program.
        raise InputError(f"{path}: get_config() failed with {error!r}") from error
    model: Any = getattr(module, config.model.name, None) if "model" in config else None
    if not own_models.is_model(model):
        return config
    return override(with_model(config, model), {"model.code": own_models.adopted(path, module)})


def with_model(config: ConfigDict, model: type[OutfitModel]) -> ConfigDict:
    """A copy that names a model of your own. Each field of its class is a setting in `model`."""
    own = {f"model.{name}": x for name, x in own_models.settings_of(model).items()}
    values = dict(flatten(config))
    if config.model.name != model.__name__:
        values = {name: x for name, x in values.items() if name in recommender.SETTINGS}
        values |= {"model.name": model.__name__, "model.code": ""}
    return _locked(own | values)


def _settings(config: Mapping[str, Any] | ConfigDict) -> Settings:
    """Its system's, and those of any model of the user's own."""
    known = SETTINGS[system_of(config)]
    model: Any = config.get("model") or {}
    if model.get("name", "nor") in MODELS:
        return known
    own = {}
    for name, value in model.items():
        kind = type(value.item() if hasattr(value, "item") else value)
        own[f"model.{name}"] = Setting(value, Values(kind, signed=True), "The model's own.")
    return known | {name: x for name, x in own.items() if name not in known}


def flatten(tree: Mapping[str, Any] | ConfigDict) -> list[tuple[str, Any]]:
    """Each setting's dotted name and value."""
    nested = tree.to_dict() if isinstance(tree, ConfigDict) else tree
    return sorted(traverse_util.flatten_dict(nested, sep=".").items())


def restore(saved: Mapping[str, Any]) -> ConfigDict:
    """A config from its dictionary. Settings that it lacks take their defaults."""
    known = _settings(saved)
    blank = _locked({name: setting.default for name, setting in known.items()})
    return _changed(blank, dict(flatten(saved)), known)


def override(config: ConfigDict, changes: Mapping[str, Any]) -> ConfigDict:
    """A copy with changes by dotted name. Text, as on a command line, is parsed."""
    return _changed(config, changes, _settings(config))


def _changed(config: ConfigDict, changes: Mapping[str, Any], known: Settings) -> ConfigDict:
    values = dict(flatten(config))
    for name, value in changes.items():
        if name not in known:
            close = difflib.get_close_matches(name, known, n=1)
            raise InputError(f"no setting is named {name}" + "".join(f"; try {c}" for c in close))
        values[name] = known[name].checked(name, value)
    return _locked(values)


def section(kind: type, values: ConfigDict, **extra: Any) -> Any:
    """A frozen dataclass, from those of a section's settings that it has and that are set."""
    names = {field.name for field in dataclasses.fields(kind)}
    return kind(**(extra | {k: v for k, v in values.items() if k in names and v is not None}))


def resolve(
    config: str | Path | ConfigDict,
    overrides: Mapping[str, Any],
    *,
    is_demo: bool,
    model: type[OutfitModel] | None = None,
) -> tuple[ConfigDict, dict[str, Any]]:
    """The final config, and the demo's overrides that it took. The user's come last."""
    base = restore(config.to_dict()) if isinstance(config, ConfigDict) else load(config)
    base = with_model(base, model) if model else base
    demo = dict(entry.split("=", 1) for entry in base.demo) if is_demo else {}
    settings = override(base, demo | dict(overrides))
    return settings, {k: v for k, v in flatten(settings) if k in demo.keys() - overrides.keys()}


def explained(config: ConfigDict) -> list[tuple[str, Any, str]]:
    """Each setting's name, value and meaning."""
    return [(name, config[name], x.meaning) for name, x in _settings(config).items()]
