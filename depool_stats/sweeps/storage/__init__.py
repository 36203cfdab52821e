"""Continuing, revising and writing a sweep's folder."""
