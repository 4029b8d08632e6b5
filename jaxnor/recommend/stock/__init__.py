"""The items on offer: changing them, browsing them, and exporting their partners."""
