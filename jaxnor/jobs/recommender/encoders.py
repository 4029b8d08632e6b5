"""How a run computes NOR's encoder: as it is told, as it did before, or as is fastest here."""

import dataclasses
import hashlib
import logging
from typing import Any

import jax
from ml_collections import ConfigDict

from jaxnor import __version__
from jaxnor.config import compute
from jaxnor.data_pipeline.errors import InputError, TrainingError
from jaxnor.data_pipeline.files.folders import is_unused, writable_cache
from jaxnor.data_pipeline.files.json_files import read_json, write_json
from jaxnor.model.interface import OutfitModel
from jaxnor.model.nor import Nor
from jaxnor.model.spec import ENCODERS, ModelSpec
from jaxnor.storage.run_folder import RunFolder
from jaxnor.training import encoder_choice

log = logging.getLogger("jaxnor")


def chosen(model: OutfitModel, config: ConfigDict, run: RunFolder) -> dict[str, Any]:
    """What `run.json` is to record. Only the first process's answer counts."""
    if not (isinstance(model, Nor) and model.spec.pictures) or jax.process_index():
        return {}
    device = jax.local_devices()[0].device_kind
    tuning = compute.tuning(config)
    way = tuning.encoder
    if tuning.measures and config.compute.encoder is None:
        before = {} if is_unused(run.path) else run.record().get("computed", {})
        resumes = before.get("device") == device
        way = before["encoder"] if resumes else _fastest(model.spec, config, device)
    return {"computed": {"device": device, "encoder": way}}


def as_recorded(model: OutfitModel, run: RunFolder) -> OutfitModel:
    """The model, computing as the run's record says."""
    way = run.record().get("computed", {}).get("encoder", model.spec.encoder)
    return model.clone(spec=dataclasses.replace(model.spec, encoder=way))


def _fastest(spec: ModelSpec, config: ConfigDict, kind: str) -> str:
    shape = 3 * config.train.batch_size // jax.device_count(), config.data.picture_size
    settings = spec.dtype, spec.channels, spec.pool, spec.picture_batch, spec.encoder
    key = hashlib.sha256(ascii((kind, jax.__version__, __version__, shape, settings)).encode())
    path = writable_cache() / "encoders-v1" / f"{key.hexdigest()[:16]}.json"
    try:
        found = read_json(path)
    except (InputError, FileNotFoundError):
        log.info("Timing the encoders on this %s. The result is kept for later runs.", kind)
        found = encoder_choice.measured(spec, ENCODERS, *shape)
        if not found["encoder"]:
            raise TrainingError(f"no encoder works on this {kind}; see above") from None
        write_json(path, found)
    times = ", ".join(f"{way} {1000 * seconds:.2f} ms" for way, seconds in found["seconds"].items())
    log.info("The encoder is %s (%s).", found["encoder"], times)
    return found["encoder"]
