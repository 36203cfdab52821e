"""Depression corpora as they are delivered: one file a corpus, with its quirks."""
