"""Reading and writing tables, for manifests and results alike."""
