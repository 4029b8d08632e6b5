"""A run: from a config and a catalogue to a self-contained folder."""
