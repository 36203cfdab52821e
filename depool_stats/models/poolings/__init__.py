"""The built-in architectures. Each pools a speaker's clips into one vector."""
