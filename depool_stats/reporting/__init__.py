"""Sentences, figures, HTML, LaTeX and terminal output. Computes no statistic."""
