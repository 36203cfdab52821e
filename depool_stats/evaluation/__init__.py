"""`evaluate`: estimators through the design of a sweep, in memory."""
