"""Finding a backbone's files: in a folder, in the cache, or on Hugging Face."""

import re
from pathlib import Path

from jaxnor.data_pipeline.errors import InputError
from jaxnor.data_pipeline.files.folders import local_path
from jaxnor.data_pipeline.files.json_files import read_json

CONFIG, WEIGHTS, SHARD_LIST = "config.json", "model.safetensors", "model.safetensors.index.json"
# The revisions that were checked against the reference implementations.
REVISIONS = {
    "google/siglip-base-patch16-224": "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed",
    "facebook/dinov2-small": "ed25f3a31f01632728cabb09d1542f84ab7b0056",
}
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


def locate(name: str, cache_dir: Path) -> Path:
    """The folder with a backbone's files: `name` itself, a copy in the cache, or a download."""
    given, on_hub = local_path(name).expanduser(), re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", name)
    by_hand = cache_dir / "backbones" / (name if on_hub else given.name)
    for folder in (given,) if given.is_dir() and not on_hub else (given, by_hand):
        if not _missing(folder):
            return folder
    if given.is_dir():
        raise InputError(
            f"the backbone folder {name} lacks {', '.join(_missing(given))}; it needs {_NEEDED}"
        )
    if not on_hub:
        raise InputError(
            f"there is no backbone folder {name}. If it has moved, link or copy it to that path "
            f"or to {by_hand}"
        )
    return _download(name, by_hand)


def _download(name: str, by_hand: Path) -> Path:
    import huggingface_hub
    from huggingface_hub import errors

    revision, page = REVISIONS.get(name, "main"), f"https://huggingface.co/{name}"

    def fetch(file: str) -> Path:
        return Path(huggingface_hub.hf_hub_download(name, file, revision=revision)).parent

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
