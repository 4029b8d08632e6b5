"""The finished editor inside a run: all that editing needs, with no checkpoint or data set."""

import dataclasses
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from jaxnor.data_pipeline.files.json_files import write_json
from jaxnor.data_pipeline.photos.labels import GARMENTS, SCHEMES, Scheme
from jaxnor.model.editor.codes import Outfits
from jaxnor.storage import damage, trained


@dataclasses.dataclass(frozen=True)
class TrainedEditor:
    """The inventory is the training photos' garments. Its codes have been divided by `scale`."""

    scheme: Scheme
    backbone_digest: str
    params: dict[str, Any]  # Of "parser", "shape", "texture" and "classifier".
    scale: np.ndarray
    inventory: Outfits
    names: list[str]
    cut_outs: list[bytes]  # A JPEG for each outfit's each garment, or nothing.
    swatches: list[bytes]  # Likewise, a piece of its cloth. Runs of release 0.1.0 have none.
    even: np.ndarray  # [outfit, garment]: whether that piece tiles well.

    def cut_out(self, outfit: int, garment: int) -> bytes:
        """An inventory garment on white."""
        return self.cut_outs[len(GARMENTS) * outfit + garment]

    def swatch(self, outfit: int, garment: int) -> bytes:
        """Its cloth, if a piece could be cut."""
        return self.swatches[len(GARMENTS) * outfit + garment]

    def save(self, folder: Path) -> None:
        """docs/formats.md describes the files."""
        (folder / "weights.safetensors").write_bytes(trained.packed(self.params))
        arrays = vars(self.inventory) | {"scale": self.scale, "even": self.even}
        arrays["cut_outs"], arrays["cut_out_ends"] = _joined(self.cut_outs)
        arrays["swatches"], arrays["swatch_ends"] = _joined(self.swatches)
        (folder / "inventory.safetensors").write_bytes(safetensors.numpy.save(arrays))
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
            inventory=Outfits(arrays["codes"], arrays["worn"]),
            names=described["inventory"],
            cut_outs=_parted(arrays["cut_outs"], arrays["cut_out_ends"]),
            swatches=_parted(arrays["swatches"], arrays["swatch_ends"])
            if "swatches" in arrays
            else [b""] * arrays["worn"].size,
            even=arrays.get("even", np.zeros_like(arrays["worn"])),
        )


def _joined(files: list[bytes]) -> tuple[np.ndarray, np.ndarray]:
    return np.frombuffer(b"".join(files), np.uint8), np.cumsum([len(each) for each in files])


def _parted(content: np.ndarray, ends: np.ndarray) -> list[bytes]:
    return [each.tobytes() for each in np.split(content, ends[:-1])]
