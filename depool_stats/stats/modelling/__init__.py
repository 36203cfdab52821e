"""What the collapse model and the score model are built from."""
