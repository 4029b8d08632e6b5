"""Finding a backbone's files: in a folder, in the cache, or on Hugging Face."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from jaxnor.data_pipeline.errors import InputError
from jaxnor.data_pipeline.files.folders import local_path
from jaxnor.data_pipeline.files.json_files import read_json

CONFIG = "config.json"
WEIGHTS = "model.safetensors"
SHARD_LIST = "model.safetensors.index.json"
TOKENIZER = ("tokenizer.json", "tokenizer_config.json")
# The revisions that were checked against the reference implementations.
REVISIONS = {
    "google/siglip-base-patch16-224": "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed",
    "facebook/dinov2-small": "ed25f3a31f01632728cabb09d1542f84ab7b0056",
    "facebook/dinov2-base": "f9e44c814b77203eaa57a6bdbbd535f21ede1415",
}
_ACTIVATIONS = {"siglip": ["gelu_pytorch_tanh"], "clip": ["quick_gelu", "gelu"], "dinov2": ["gelu"]}
_NEEDED = f"{CONFIG} and {WEIGHTS} (or {SHARD_LIST} with the files that it lists)"
_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")


def family_of(folder: Path, name: object) -> str:
    """By its config alone. A model that cannot be computed here is refused."""
    config = read_json(folder / CONFIG)
    config = config if isinstance(config, dict) else {}
    family = str(config.get("model_type")).removesuffix("_vision_model")
    vision = config.get("vision_config") or config
    if family not in _ACTIVATIONS:
        raise InputError(
            f"{name} holds a {family} model. SigLIP, SigLIP 2 of a fixed size, CLIP and DINOv2 are "
            "supported. For another, give the catalogue your own embeddings"
        )
    activation = "swiglu" if vision.get("use_swiglu_ffn") else vision.get("hidden_act")
    if activation not in (None, *_ACTIVATIONS[family]):
        raise InputError(f"{name} is a {family} model with {activation}, which is not supported")
    return family


def weight_files(folder: Path) -> list[str]:
    """The name of the safetensors file, or those of its shards."""
    if (folder / WEIGHTS).is_file() or not (folder / SHARD_LIST).is_file():
        return [WEIGHTS]
    try:
        return sorted({Path(x).name for x in read_json(folder / SHARD_LIST)["weight_map"].values()})
    except (KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{folder / SHARD_LIST} does not list a model's files") from error


def _missing(folder: Path) -> list[str]:
    return [name for name in (CONFIG, *weight_files(folder)) if not (folder / name).is_file()]


def _by_hand(name: str, cache_dir: Path) -> Path:
    return cache_dir / "backbones" / (name if _HUB_NAME.fullmatch(name) else Path(name).name)


def _local(name: str, cache_dir: Path) -> Path | None:
    """`name` itself or a copy in the cache, if it has a model's files."""
    folders = [local_path(name).expanduser()]
    if _HUB_NAME.fullmatch(name) or not folders[0].is_dir():
        folders.append(_by_hand(name, cache_dir))
    return next((folder for folder in folders if not _missing(folder)), None)


def locate(name: str, cache_dir: Path, also: Sequence[str] = ()) -> Path:
    """The folder with a backbone: `name` itself, a copy in the cache, or a download.

    A download has the config, the weights and the files in `also`.
    """
    if folder := _local(name, cache_dir):
        return folder
    if (given := Path(name).expanduser()).is_dir():
        lacking = ", ".join(_missing(given))
        raise InputError(f"the backbone folder {name} lacks {lacking}; it needs {_NEEDED}")
    if not _HUB_NAME.fullmatch(name):
        raise InputError(
            f"there is no backbone folder {name}. If it has moved, link or copy it to that path "
            f"or to {_by_hand(name, cache_dir)}"
        )
    return _downloaded(name, also) or _download(name, also, _by_hand(name, cache_dir))


def has_text(name: str, cache_dir: Path) -> bool:
    """Whether it has a text tower and a tokenizer. One on the hub is taken to have them."""
    folder = _local(name, cache_dir)
    if folder is None:
        return bool(_HUB_NAME.fullmatch(name))
    whole = read_json(folder / CONFIG).get("model_type") in ("siglip", "clip")
    return whole and all((folder / file).is_file() for file in TOKENIZER)


def _downloaded(name: str, also: Sequence[str]) -> Path | None:
    """An earlier download, found with no request and no lock."""
    import huggingface_hub

    config = huggingface_hub.try_to_load_from_cache(name, CONFIG, revision=REVISIONS.get(name))
    if not isinstance(config, str):
        return None
    folder = Path(config).parent
    return folder if not _missing(folder) and all((folder / x).is_file() for x in also) else None


def _download(name: str, also: Sequence[str], by_hand: Path) -> Path:
    import huggingface_hub
    from huggingface_hub import errors, utils

    class Bar(utils.tqdm):  # The hub's own moves only every 10 MB, and not at all in a log.
        def __init__(self, *given: Any, **named: Any) -> None:
            super().__init__(*given, **named | {"disable": False, "delay": 1, "miniters": 1})

    def fetch(*files: str) -> Path:
        for file in files:
            path = huggingface_hub.hf_hub_download(name, file, revision=revision, tqdm_class=Bar)
        return Path(path).parent

    huggingface_hub.constants.DOWNLOAD_CHUNK_SIZE = 2**20
    revision = REVISIONS.get(name, "main")
    page = f"https://huggingface.co/{name}"
    needed = ", ".join([*also, _NEEDED])
    try:
        family_of(fetch(CONFIG), name)
        fetch(CONFIG, *also)
        try:
            return fetch(WEIGHTS)
        except errors.EntryNotFoundError:
            return fetch(*weight_files(fetch(SHARD_LIST)))
    except InputError:
        raise
    except errors.GatedRepoError as error:
        raise InputError(
            f"the backbone {name} is gated. Accept its terms at {page}, and set HF_TOKEN to an "
            "access token of that account"
        ) from error
    except errors.RepositoryNotFoundError as error:
        raise InputError(
            f"the backbone {name} is neither a folder nor a public model on Hugging Face. Check "
            "its name or, for a private model, set HF_TOKEN"
        ) from error
    except errors.RemoteEntryNotFoundError as error:
        raise InputError(
            f"{page} lacks one of {needed}. Weights in other formats are pickles, which are not "
            "read: save the model as safetensors and name that folder"
        ) from error
    except Exception as error:  # Its errors share no base: they come from several HTTP clients.
        raise InputError(
            f"cannot fetch the backbone {name} ({type(error).__name__}). Download {needed} "
            f"from {page}/tree/{revision} and put them in {by_hand}"
        ) from error
