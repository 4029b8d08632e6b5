"""What is personal: the shopper model over an index, and looks from what someone owns."""
