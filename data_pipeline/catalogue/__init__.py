"""Reading and checking a catalogue's tables."""
