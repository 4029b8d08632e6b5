"""From a shop's export and its orders to a catalogue, and back. See docs/shop-exports.md."""
