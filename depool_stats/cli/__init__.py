"""Parses options and calls the public API."""
