"""A toy SigLIP with both towers and a tokenizer. Its weights are random; it reads 28 pixels."""

import json

import numpy as np
import safetensors.numpy
import tokenizers

from tests import support

TEXTS = ["a red skirt", "", "une jupe d'été", "a very " * 20 + "long coat"]


def config():
    text = {"hidden_size": 12, "num_hidden_layers": 2, "num_attention_heads": 3}
    text |= {"intermediate_size": 20, "vocab_size": 257, "projection_size": 16}
    vision = support.backbone_case("siglip")["config"]
    return {"model_type": "siglip", "text_config": text, "vision_config": vision}


def write(folder, text_shapes=None):
    """The picture tower is that of `support.write_backbone`, and a token is a byte."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "config.json").write_text(json.dumps(config()))
    vision = support.backbone_case("siglip")["shapes"]
    text = text_shapes or support.backbone_case("siglip_text")["shapes"]
    tensors = {f"vision_model.{name}": support.seeded(name, x) for name, x in vision.items()}
    tensors |= {name: support.seeded(name, shape) for name, shape in text.items()}
    safetensors.numpy.save_file(tensors, folder / "model.safetensors")
    return _with_tokenizer(folder)


def clip(activation):
    sizes = {"num_hidden_layers": 2, "intermediate_size": 20, "hidden_act": activation}
    text = {"hidden_size": 12, "num_attention_heads": 3, "vocab_size": 257, "eos_token_id": 0}
    vision = {"hidden_size": 16, "num_attention_heads": 2, "patch_size": 4, "image_size": 28}
    towers = {"text_config": text | sizes, "vision_config": vision | sizes}
    return {"model_type": "clip", "projection_dim": 10} | towers


def write_clip(folder, activation="quick_gelu", shapes=None):
    """The same for a CLIP, whose summary is narrower than its tokens."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "config.json").write_text(json.dumps(clip(activation)))
    shapes = shapes or support.backbone_case("clip")["shapes"]
    tensors = {name: np.asarray(support.seeded(name, shape)) for name, shape in shapes.items()}
    safetensors.numpy.save_file(tensors, folder / "model.safetensors")
    return _with_tokenizer(folder)


def _with_tokenizer(folder):
    words = ["</s>", *sorted(tokenizers.pre_tokenizers.ByteLevel.alphabet())]
    tokenizer = tokenizers.Tokenizer(tokenizers.models.BPE({w: n for n, w in enumerate(words)}, []))
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel()
    tokenizer.post_processor = tokenizers.processors.TemplateProcessing(
        single="$A </s>", special_tokens=[("</s>", 0)]
    )
    tokenizer.save(str(folder / "tokenizer.json"))
    (folder / "tokenizer_config.json").write_text(json.dumps({"pad_token": "</s>"}))
    return folder
