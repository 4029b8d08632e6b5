"""Writes backbones.json from the reference implementations. Needs the `benchmark` extra.

python -m tests.data.record_backbones
"""

import json
import tempfile
from pathlib import Path

import numpy as np
import safetensors.numpy
import torch
import transformers
from transformers import image_utils

from tests import support, toy_text

SIZES = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2, "patch_size": 4}
CASES = {
    "siglip": ("SiglipVision", {"image_size": 28, "intermediate_size": 24}, 0.5, 0.5),
    "dinov2": ("Dinov2", {"image_size": 40}, (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)),
}

recorded = {}
for family, (name, sizes, mean, deviation) in CASES.items():
    kind, config = getattr(transformers, f"{name}Model"), getattr(transformers, f"{name}Config")
    with tempfile.TemporaryDirectory() as folder:
        kind(config(**SIZES, **sizes)).save_pretrained(folder)
        file = Path(folder, "model.safetensors")
        shapes = {key: x.shape for key, x in safetensors.numpy.load_file(file).items()}
        safetensors.numpy.save_file({k: support.seeded(k, s) for k, s in shapes.items()}, file)
        pixels = (support.backbone_pictures() / 255 - np.array(mean)) / np.array(deviation)
        output = kind.from_pretrained(folder)(torch.tensor(pixels).float().permute(0, 3, 1, 2))
    recorded[family] = {
        "config": {"model_type": config.model_type, **SIZES, **sizes},
        "shapes": shapes,
        "summary": output.pooler_output.double().detach().numpy().round(6).tolist(),
        "last_token": output.last_hidden_state[:, -1].double().detach().numpy().round(6).tolist(),
    }

with tempfile.TemporaryDirectory() as folder:
    config = transformers.SiglipConfig(**toy_text.config())
    state = transformers.SiglipModel(config).state_dict()
    shapes = {key: list(x.shape) for key, x in state.items() if key.startswith("text_model.")}
    toy_text.write(Path(folder), shapes)
    tokenizer = transformers.PreTrainedTokenizerFast.from_pretrained(folder)
    tokens = tokenizer(toy_text.TEXTS, padding="max_length", truncation=True, max_length=64)
    output = transformers.SiglipModel.from_pretrained(folder).text_model(
        torch.tensor(tokens["input_ids"])
    )
recorded["siglip_text"] = {
    "shapes": shapes,
    "vectors": output.pooler_output.double().detach().numpy().round(6).tolist(),
}

# Both towers of a CLIP, with OpenAI's activation and with OpenCLIP's.
for activation in ("quick_gelu", "gelu"):
    with tempfile.TemporaryDirectory() as folder:
        state = transformers.CLIPModel(transformers.CLIPConfig(**toy_text.clip(activation)))
        shapes = {key: list(x.shape) for key, x in state.state_dict().items()}
        toy_text.write_clip(Path(folder), activation, shapes)
        tokenizer = transformers.PreTrainedTokenizerFast.from_pretrained(folder)
        tokens = tokenizer(toy_text.TEXTS, padding=True, truncation=True, max_length=77)
        mean, deviation = image_utils.OPENAI_CLIP_MEAN, image_utils.OPENAI_CLIP_STD
        pixels = (support.backbone_pictures() / 255 - np.array(mean)) / np.array(deviation)
        model = transformers.CLIPModel.from_pretrained(folder)
        pixels = torch.tensor(pixels).float().permute(0, 3, 1, 2)
        given = {name: torch.tensor(tokens[name]) for name in ("input_ids", "attention_mask")}
        output = model(pixel_values=pixels, **given)
        summary = model.visual_projection(model.vision_model(pixels).pooler_output)
    recorded.setdefault("clip", {"shapes": shapes})[activation] = {
        "summary": summary.double().detach().numpy().round(6).tolist(),
        "vectors": output.text_embeds.double().detach().numpy().round(6).tolist(),
    }
(support.DATA / "backbones.json").write_text(json.dumps(recorded) + "\n")
