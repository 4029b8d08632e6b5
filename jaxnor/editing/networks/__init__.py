"""The editor's networks and their losses: arrays in, arrays out, with only JAX, Flax and Optax."""
