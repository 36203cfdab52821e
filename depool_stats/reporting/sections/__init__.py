"""The report's sections. Each turns an `Analysis` into blocks, or says why it cannot."""
