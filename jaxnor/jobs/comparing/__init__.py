"""The job of `jaxnor compare`."""
