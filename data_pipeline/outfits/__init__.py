"""Photos of people with clothing masks: the data of the Fashion++ editor."""
