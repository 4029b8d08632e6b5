"""One config for each experiment. Installed as `jaxnor.experiments`."""
