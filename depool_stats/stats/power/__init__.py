"""How large a study it would take."""
