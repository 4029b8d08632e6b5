"""What `serving/` imports, until it calls `Editor` alone."""

from jaxnor.editing.editor import CutOut

__all__ = ["CutOut"]
