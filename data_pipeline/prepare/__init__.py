"""From a catalogue to splits, words, negatives and batches."""
