"""The optimiser, the compiled step, device placement, checkpoints and the loop."""
