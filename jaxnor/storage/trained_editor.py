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

    def cut_out(self, outfit: int, garment: int) -> bytes:
        """An inventory garment on white."""
        return self.cut_outs[len(GARMENTS) * outfit + garment]

    def save(self, folder: Path) -> None:
        """docs/formats.md describes the files."""
        (folder / "weights.safetensors").write_bytes(trained.packed(self.params))
        arrays = vars(self.inventory) | {
            "scale": self.scale,
            "cut_outs": np.frombuffer(b"".join(self.cut_outs), np.uint8),
            "cut_out_ends": np.cumsum([len(content) for content in self.cut_outs]),
        }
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
            cut_outs=[
                x.tobytes() for x in np.split(arrays["cut_outs"], arrays["cut_out_ends"][:-1])
            ],
        )
