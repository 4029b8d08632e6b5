"""The networks: arrays in, arrays out. Imports nothing beyond JAX, Flax, Optax and NumPy."""
