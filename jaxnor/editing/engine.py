"""What `serving/` imports, until it calls `Editor` alone."""

import dataclasses
from typing import Any

from jaxnor.editing.editor import Editor


class EditEngine(Editor):
    """An `Editor` with the calls that the server makes."""

    def step(self, plan: Any, count: int) -> Any:
        [step] = self.steps(plan, [count])
        rows: Any = [self.stored.names.index(name) for name in step.nearest]
        return dataclasses.replace(step, nearest=rows)

    def garments(self, photo: Any, mask: Any = None) -> Any:
        return super().garments(photo, mask=mask)

    def _read(self, photo: Any, mask: Any) -> Any:
        return photo, mask
