"""What each metric is, the names that it goes by, and the one scorer of runs."""
