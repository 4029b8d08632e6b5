"""Finding a backbone's files: in a folder, in the cache, or on Hugging Face."""

import re
from pathlib import Path
from typing import Any

from jaxnor.data_pipeline.errors import InputError
from jaxnor.data_pipeline.files.folders import local_path
from jaxnor.data_pipeline.files.json_files import read_json

CONFIG, WEIGHTS, SHARD_LIST = "config.json", "model.safetensors", "model.safetensors.index.json"
# The revisions that were checked against the reference implementations.
REVISIONS = {
    "google/siglip-base-patch16-224": "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed",
    "facebook/dinov2-small": "ed25f3a31f01632728cabb09d1542f84ab7b0056",
    "facebook/dinov2-base": "f9e44c814b77203eaa57a6bdbbd535f21ede1415",
}
TOKENIZER = ("tokenizer.json", "tokenizer_config.json")
_NEEDED = f"{CONFIG} and {WEIGHTS} (or {SHARD_LIST} with the files that it lists)"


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


def _on_hub(name: str) -> bool:
    return bool(re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", name))


def _by_hand(name: str, cache_dir: Path) -> Path:
    return cache_dir / "backbones" / (name if _on_hub(name) else Path(name).name)


def _local(name: str, cache_dir: Path) -> Path | None:
    """`name` itself or a copy in the cache, if it has a model's files."""
    given, by_hand = local_path(name).expanduser(), _by_hand(name, cache_dir)
    folders = (given,) if given.is_dir() and not _on_hub(name) else (given, by_hand)
    return next((folder for folder in folders if not _missing(folder)), None)


def locate(name: str, cache_dir: Path) -> Path:
    """The folder with a backbone's files: `name` itself, a copy in the cache, or a download."""
    if folder := _local(name, cache_dir):
        return folder
    given, by_hand = Path(name).expanduser(), _by_hand(name, cache_dir)
    if given.is_dir():
        raise InputError(
            f"the backbone folder {name} lacks {', '.join(_missing(given))}; it needs {_NEEDED}"
        )
    if not _on_hub(name):
        raise InputError(
            f"there is no backbone folder {name}. If it has moved, link or copy it to that path "
            f"or to {by_hand}"
        )
    return _download(name, by_hand)


def has_text(name: str, cache_dir: Path) -> bool:
    """Whether a SigLIP has a text tower and a tokenizer. One on the hub is taken to have them."""
    folder = _local(name, cache_dir)
    if folder is None:
        return _on_hub(name)
    whole = read_json(folder / CONFIG).get("model_type") == "siglip"
    return whole and all((folder / file).is_file() for file in TOKENIZER)


def tokenizer_files(name: str, cache_dir: Path) -> list[Path]:
    """The files in `TOKENIZER`. They are downloaded apart from the weights, when first needed."""
    if folder := _local(name, cache_dir):
        return [folder / file for file in TOKENIZER]
    revision = REVISIONS.get(name, "main")
    try:
        return [_fetch(name, file, revision) for file in TOKENIZER]
    except Exception as error:
        raise InputError(
            f"cannot fetch the tokenizer of {name} ({type(error).__name__}). Download "
            f"{', '.join(TOKENIZER)}, {_NEEDED} from https://huggingface.co/{name}/tree/{revision} "
            f"and put them in {_by_hand(name, cache_dir)}"
        ) from error


def _fetch(name: str, file: str, revision: str) -> Path:
    """The hub's own bar moves only every 10 MB, and not at all in a log."""
    import huggingface_hub
    from huggingface_hub.utils import tqdm

    class Bar(tqdm):
        def __init__(self, *given: Any, **named: Any) -> None:
            super().__init__(*given, **named | {"disable": False, "delay": 1, "miniters": 1})

    huggingface_hub.constants.DOWNLOAD_CHUNK_SIZE = 2**20
    return Path(huggingface_hub.hf_hub_download(name, file, revision=revision, tqdm_class=Bar))


def _download(name: str, by_hand: Path) -> Path:
    from huggingface_hub import errors

    revision, page = REVISIONS.get(name, "main"), f"https://huggingface.co/{name}"

    def fetch(file: str) -> Path:
        return _fetch(name, file, revision).parent

    try:
        folder = fetch(CONFIG)
        try:
            fetch(WEIGHTS)
        except errors.EntryNotFoundError:
            for shard in weight_files(fetch(SHARD_LIST)):
                fetch(shard)
        return folder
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
    except Exception as error:  # Its errors share no base: they come from several HTTP clients.
        if isinstance(error, errors.EntryNotFoundError) and not isinstance(
            error, errors.LocalEntryNotFoundError
        ):
            raise InputError(
                f"{page} lacks {_NEEDED}. Weights in other formats are pickles, which are not "
                "read: save the model as safetensors and name that folder"
            ) from error
        raise InputError(
            f"cannot fetch the backbone {name} ({type(error).__name__}). Download {_NEEDED} "
            f"from {page}/tree/{revision} and put them in {by_hand}"
        ) from error
