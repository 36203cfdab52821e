"""A folder or manifest becomes speakers, labels and spans of speech."""
