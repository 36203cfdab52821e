"""The study, its units of work, their executors, and resuming."""
