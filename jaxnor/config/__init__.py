"""Settings. Config files may use `defaults`, `load`, `override` and `with_model`."""

from jaxnor.config.loading import (
    defaults,
    flatten,
    load,
    override,
    restore,
    section,
    system_of,
    with_model,
)

__all__ = [
    "defaults", "flatten", "load", "override", "restore", "section", "system_of", "with_model",
]  # fmt: skip
