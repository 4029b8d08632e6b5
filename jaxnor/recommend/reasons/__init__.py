"""Why an outfit scores as it does, as findings and in words."""
