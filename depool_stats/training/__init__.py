"""The learners and the one training loop. They know nothing of files or Ray."""
