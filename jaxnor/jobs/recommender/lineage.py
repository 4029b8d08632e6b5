"""The splits that one run hands to the next, so that no outfit is trained on and later tested."""

from collections.abc import Iterator

from jaxnor.data_pipeline.files.json_files import read_json, write_json
from jaxnor.data_pipeline.prepare.questions import NONE
from jaxnor.data_pipeline.prepare.splits import HELD_OUT, TRIAL, Settled
from jaxnor.evaluation.holdout import Holdout
from jaxnor.storage import damage, trained
from jaxnor.storage.index import Index
from jaxnor.storage.run_folder import RunFolder

_HANDED = ".earlier-splits.json"  # Hidden, as it is written before the run begins.


def hand_to(run: RunFolder, settled: Settled) -> None:
    """Gives them to a run that is about to begin. It reads them again whenever it resumes."""
    write_json(run.path / _HANDED, settled)


def before(run: RunFolder) -> Settled:
    """Those that a run was given."""
    path = run.path / _HANDED
    return tuple((tuple(ids), split) for ids, split in read_json(path)) if path.exists() else ()


def after(run: RunFolder) -> Settled:
    """Those of a finished run and of all before it. An outfit that was on trial has none."""
    found = {ids: split for ids, split in before(run) if split != TRIAL}
    folder = trained.finished_folder(run)
    with damage.explained(folder):
        ids = Index.open(folder / "items").ids
        for split, rows in _own(run):
            found |= {tuple(sorted(ids[n] for n in row if n != NONE)): split for row in rows}
    return tuple(found.items())


def _own(run: RunFolder) -> Iterator[tuple[str, list[list[int]]]]:
    """Training comes last, so that it wins."""
    folder = trained.finished_folder(run)
    for split in HELD_OUT:
        held = Holdout.load(folder / f"{split}.json")
        if held.questions:
            yield split, held.questions.real.tolist()
        else:
            for direction, lists in held.lists.items():
                yield split, lists.outfits(direction)[lists.labels].tolist()
    if name := damage.checked_description(folder)["outfits"]:
        yield "train", read_json(folder / name)
