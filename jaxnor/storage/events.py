"""What shoppers did with the looks: a line of JSON for each event, in a file for each day.

Nothing in it says who did so, or joins two events of one person. Times are to the hour.
"""

import dataclasses
import datetime
import json
from collections.abc import Iterator, Sequence
from pathlib import Path

from tqdm import tqdm

FORMAT_VERSION = 1
TYPES = ("view", "click", "add")
MAX_BYTES = 256 * 2**20  # A day.


@dataclasses.dataclass(frozen=True)
class Event:
    """`items` are the ids that were clicked or added."""

    type: str
    model: str
    look: str
    anchor: str
    items: Sequence[str]


def append(folder: Path, event: Event) -> None:
    """In one write, so several servers may share the folder."""
    now = datetime.datetime.now(datetime.UTC)
    line = json.dumps({"v": FORMAT_VERSION, "hour": f"{now:%Y-%m-%dT%HZ}", **vars(event)})
    folder.mkdir(exist_ok=True)
    with (folder / f"{now:%Y-%m-%d}.jsonl").open("ab", buffering=0) as file:
        if file.tell() > MAX_BYTES:
            raise OSError(f"{file.name} has reached the limit of {MAX_BYTES // 2**20} MiB a day")
        file.write(f"{line}\n".encode())


def read(folder: Path) -> Iterator[tuple[str, Event]]:
    """Each event after its day, the oldest first. A line that a full disk cut short is skipped."""
    names = [field.name for field in dataclasses.fields(Event)]
    for path in tqdm(sorted(folder.glob("????-??-??.jsonl")), "events", unit=" days", delay=3):
        with path.open("rb") as file:
            for line in file:
                try:
                    record = json.loads(line)
                    yield path.stem, Event(*(record[name] for name in names))
                except (ValueError, KeyError, TypeError):
                    continue
