"""The pretrained backbones against `transformers`: largest differences, and time for a picture.

python benchmarks/backbones.py [--backbones NAME ...] [--json]
"""

from typing import Any

import harness
import jax
import numpy as np
import torch
import transformers

from jaxnor.data_pipeline.demo import drawing
from jaxnor.data_pipeline.files.folders import default_cache
from jaxnor.model.backbone import Head, Trunk
from jaxnor.pretrained import weights


def measure(name: str, pictures: np.ndarray, rounds: int) -> dict[str, Any]:
    """Both implementations on the same bytes, in float32."""
    folder = weights.locate(name, default_cache())
    found = weights.load(folder, pictures.shape[1], "float32")
    is_siglip = found.spec.family == "siglip"
    reference = (
        transformers.SiglipVisionModel if is_siglip else transformers.Dinov2Model
    ).from_pretrained(folder)
    mean, deviation = (0.5, 0.5) if is_siglip else ((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))
    scaled = torch.tensor((pictures / 255 - mean) / deviation).float().permute(0, 3, 1, 2)
    variables = jax.device_put({"params": found.params})
    forward = jax.jit(lambda v, x: Head(found.spec).apply(v, Trunk(found.spec).apply(v, x)))
    contenders = {
        "jaxnor": lambda: jax.block_until_ready(forward(variables, pictures)),
        "transformers": torch.no_grad()(lambda: reference(scaled)),
    }
    (tokens, summary), theirs = (work() for work in contenders.values())
    tokens = np.reshape(tokens, (len(pictures), -1, found.spec.width))
    return {
        "summary_difference": float(np.abs(summary - theirs.pooler_output.numpy()).max()),
        "token_difference": float(
            np.abs(tokens - theirs.last_hidden_state[:, -tokens.shape[1] :].numpy()).max()
        ),
        "seconds": harness.race(contenders, rounds, units=dict.fromkeys(contenders, len(pictures)))[
            "seconds"
        ],
    }


if __name__ == "__main__":
    flags = harness.parser(__doc__, rounds=3)
    flags.add_argument("--backbones", nargs="+", default=weights.REVISIONS, help="names or folders")
    args = flags.parse_args()
    rng = np.random.default_rng(0)
    size = (28, 28) if args.tiny else (224, 224)
    garments = [drawing.draw(drawing.Garment(cut, "teal", "dotted"), rng) for cut in drawing.TOPS]
    pixels = np.stack([np.asarray(garment.resize(size)) for garment in garments])
    with jax.default_matmul_precision("float32" if jax.default_backend() != "cpu" else None):
        harness.report(
            {name: measure(name, pixels, args.rounds) for name in args.backbones}, args.json
        )
