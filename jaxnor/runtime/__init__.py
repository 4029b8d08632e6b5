"""Devices, processes, choices by platform, and chunked calls."""
