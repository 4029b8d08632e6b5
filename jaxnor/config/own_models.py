"""A model of the user's own: a class that a config file defines beside `get_config`.

`model.code` names its file: a packaged experiment, or the digest of all but `get_config`. A run
keeps a copy, but only the one in the user's cache is ever run, so a stranger's run runs nothing.
"""

import ast
import dataclasses
import functools
import hashlib
import re
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

from jaxnor.data_pipeline.errors import InputError
from jaxnor.data_pipeline.files.folders import default_cache, replacing
from jaxnor.model.interface import OutfitModel
from jaxnor.model.spec import ModelSpec

EXPERIMENTS = Path(__file__).parents[1] / "experiments"
_DIGEST = re.compile(r"[0-9a-f]{32}")

_GIVEN: dict[str, tuple[ModuleType, bytes]] = {}  # The files that this process was told to run.


def packaged() -> dict[str, Path]:
    """The experiments, by name."""
    return {path.stem: path for path in EXPERIMENTS.glob("[a-z]*.py")}


def executed(path: Path) -> ModuleType:
    """A Python file, run afresh."""
    name = f"jaxnor_config_{hashlib.sha256(bytes(path.resolve())).hexdigest()[:16]}"
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = str(path)
    exec(compile(path.read_bytes(), path, "exec"), vars(module))
    return module


def is_model(found: Any) -> bool:
    """Whether it is a model's class."""
    return isinstance(found, type) and issubclass(found, OutfitModel)


def adopted(path: Path, module: ModuleType) -> str:
    """The `model.code` of a config file that defines its model."""
    if path.resolve().parent == EXPERIMENTS.resolve():
        return path.stem
    source = path.read_bytes()
    rest = [x for x in ast.parse(source).body if getattr(x, "name", "") != "get_config"]
    code = hashlib.sha256("\n".join(map(ast.unparse, rest)).encode()).hexdigest()[:32]
    _GIVEN.setdefault(code, (module, source))
    return code


def settings_of(model: type[OutfitModel]) -> dict[str, Any]:
    """The fields that it adds, with their defaults, where those are numbers, switches or text."""
    taken = {x.name for kind in (OutfitModel, ModelSpec) for x in dataclasses.fields(kind)}
    return {
        x.name: float(x.default) if x.type in (float, "float") else x.default
        for x in dataclasses.fields(model)
        if x.name not in taken and isinstance(x.default, bool | int | float | str)
    }


def _allowed(code: str) -> Path:
    if not _DIGEST.fullmatch(code):
        raise InputError(f"model.code is {code[:50]!r}. It is set by loading a config file")
    return default_cache() / "own-models" / f"{code}.py"


def allow(code: str, source: bytes) -> None:
    """From now on, this user's commands run that code."""
    _allowed(code).parent.mkdir(parents=True, exist_ok=True)
    with replacing(_allowed(code)) as scratch:
        scratch.write_bytes(source)


def kept(code: str) -> bytes | None:
    """The source for a run to keep, which other processes may then run too. None if packaged."""
    if not code or code in packaged():
        return None
    if code in _GIVEN:
        allow(code, _GIVEN[code][1])
    return _allowed(code).read_bytes()


def named(name: str, code: str) -> type[OutfitModel]:
    """A config's class."""
    found = getattr(_GIVEN[code][0] if code in _GIVEN else _module(code), name, None)
    if not is_model(found):
        raise InputError(f"model.name is {name!r}, but the config file defines no such model")
    return found  # type: ignore[return-value]


@functools.cache
def _module(code: str) -> ModuleType:
    path = packaged().get(code) or _allowed(code)
    if not path.is_file():
        raise InputError(
            "this run has a model of its own, and its code has not been run here. Read model.py "
            "in the run's folder and, if you trust it, run `jaxnor allow --workdir RUN`"
        )
    try:
        return executed(path)
    except Exception as error:  # The file is the user's own program.
        raise InputError(f"the run's own model failed to load, with {error!r}") from error
