"""Cutting a sweep into tasks, and doing them in this process or on Ray."""
