"""Settings. Config files may use `defaults`, `load` and `override`."""

from jaxnor.config.loading import defaults, flatten, load, override, restore, section, system_of

__all__ = ["defaults", "flatten", "load", "override", "restore", "section", "system_of"]
