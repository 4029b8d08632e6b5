"""What the cache keeps: decoded pictures and their features."""
