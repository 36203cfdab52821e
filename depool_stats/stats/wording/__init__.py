"""The sentences about every result, so that they cannot disagree."""
