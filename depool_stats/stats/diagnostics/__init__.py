"""Why runs collapse, and what else may mislead."""
