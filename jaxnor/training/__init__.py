"""One `fit` for every model: the optimiser, the step, the loop and checkpoints."""
