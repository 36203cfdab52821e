"""The mixed models and their fitter."""
