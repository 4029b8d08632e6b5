"""`status`: what is live in a run, how old it is, and what changed last."""

from pathlib import Path
from typing import Any

from jaxnor.data_pipeline.files.folders import is_unused
from jaxnor.data_pipeline.shops import losses
from jaxnor.jobs import indexing, learning
from jaxnor.storage import damage
from jaxnor.storage.generations import ledger_in
from jaxnor.storage.index import open_stored, read_manifest, synced_at
from jaxnor.storage.run_folder import RunFolder
from jaxnor.storage.trained import finished_folder


def status(workdir: str | Path) -> dict[str, Any]:
    """Times are in UTC, and the latest change comes first. A damaged file is an error."""
    shop = RunFolder(workdir)
    shop.config()
    live = shop.live()
    own = finished_folder(live) / "items"
    with damage.explained(own.parent):
        damage.checked_description(own.parent)
    folder = own if is_unused(shop.live_index) else shop.live_index
    index = open_stored(folder, None)
    manifest = read_manifest(folder)
    entries = ledger_in(folder, manifest).values()
    latest = shop.models()[-1]
    return {
        "model": {
            "folder": str(live.path),
            "at": synced_at(own),
            "outfits": live.record()["data"]["outfits"]["train"],
        },
        "index": {
            "folder": str(folder),
            "at": synced_at(folder),
            "items": len(index),
            "on_sale": len(
                losses.on_sale(dict(zip(index.ids, index.attribute_rows(), strict=True)))
            ),
            "corrected": sum(bool(entry.corrections) for entry in entries),
            "removed": sum(entry.removed for entry in entries),
            "waiting": sum(entry.is_shown for entry in entries) - len(index),
        },
        "trial": learning.verdict(shop.model(latest)) if latest else None,
        "rollback": indexing.last_changed(shop),
        "changes": manifest["changes"][::-1],
    }
