"""The finished editor inside a run: all that editing needs, with no checkpoint or data set."""

import dataclasses
from pathlib import Path
from typing import Any

import numpy as np

from jaxnor.data_pipeline.files.json_files import write_json
from jaxnor.data_pipeline.photos.labels import GARMENTS, SCHEMES, Scheme
from jaxnor.model.editor.codes import OutfitCodes
from jaxnor.storage import damage, trained


@dataclasses.dataclass(frozen=True)
class TrainedEditor:
    """The inventory is the training photos' garments. Its codes have been divided by `scale`."""

    scheme: Scheme
    backbone_digest: str
    params: dict[str, Any]  # Of "parser", "shape", "texture" and "classifier".
    scale: np.ndarray
    inventory: OutfitCodes
    names: list[str]
    cut_outs: np.ndarray  # [outfit, garment]: the bytes of a JPEG of it on white, if any.

    def save(self, folder: Path) -> None:
        """docs/formats.md describes the files."""
        arrays = vars(self.inventory) | {"scale": self.scale}
        arrays["cut_outs"], arrays["cut_out_ends"] = _joined(self.cut_outs)
        (folder / "inventory.safetensors").write_bytes(trained.packed(arrays))
        (folder / "weights.safetensors").write_bytes(trained.packed(self.params))
        described = {"labels": self.scheme.name, "backbone_sha256": self.backbone_digest}
        listed = {"sha256": damage.digests(folder), "inventory": self.names}
        write_json(folder / "model.json", described | listed)

    @classmethod
    def load(cls, folder: Path) -> "TrainedEditor":
        """Opens what `save` wrote."""
        with damage.explained(folder):
            described = damage.checked_description(folder)
            arrays = trained.unpacked(folder / "inventory.safetensors")
            params = trained.unpacked(folder / "weights.safetensors")
        return cls(
            scheme=SCHEMES[described["labels"]],
            backbone_digest=described["backbone_sha256"],
            params=params,
            scale=arrays["scale"],
            inventory=OutfitCodes(arrays["codes"], arrays["worn"]),
            names=described["inventory"],
            cut_outs=_parted(arrays["cut_outs"], arrays["cut_out_ends"]),
        )


def _joined(files: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return np.frombuffer(b"".join(files.flat), np.uint8), np.cumsum([len(x) for x in files.flat])


def _parted(content: np.ndarray, ends: np.ndarray) -> np.ndarray:
    files = [each.tobytes() for each in np.split(content, ends[:-1])]
    return np.array(files, object).reshape(-1, len(GARMENTS))
