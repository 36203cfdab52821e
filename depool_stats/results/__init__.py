"""The tables' schema, the sweep folder and other people's tables."""
