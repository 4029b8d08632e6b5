"""From a catalogue on disk to batches of NumPy arrays. Installed as `jaxnor.data_pipeline`."""
