"""What goes together in any shop: each item's traits, and the clashes and harmonies of traits."""
