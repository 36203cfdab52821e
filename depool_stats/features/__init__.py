"""Audio becomes clips, then a frozen backbone's features, then a cache entry."""
