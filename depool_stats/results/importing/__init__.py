"""Other people's tables of results become runs and predictions.

`tables.py` lists the steps. A table passes through each once, in that order.
"""
