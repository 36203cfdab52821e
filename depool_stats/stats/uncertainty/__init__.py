"""How far an estimate would move with other seeds, speakers or corpora."""
