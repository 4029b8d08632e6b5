"""See `loop.py`."""

from jaxnor.training.loop import Feed, Task, fit

__all__ = ["Feed", "Task", "fit"]
