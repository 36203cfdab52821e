"""Other people's tables of results become runs and predictions."""
