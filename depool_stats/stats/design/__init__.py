"""From a table of runs to arrays that follow the design."""
