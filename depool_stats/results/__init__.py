"""The tables' schema, metrics, the sweep folder and other people's tables."""
