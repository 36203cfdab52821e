"""What a study asks for: its architectures, features and splits, and their record."""
