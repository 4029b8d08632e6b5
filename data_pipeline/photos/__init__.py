"""The editor's outfit photos and their masks."""
