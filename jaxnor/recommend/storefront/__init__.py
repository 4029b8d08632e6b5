"""What a product page shows: items as cards, looks of them, and the tag that draws those."""
