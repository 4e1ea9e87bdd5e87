"""The ``uie`` architecture: prompt-based extraction for any schema (Lu et al. 2022, arXiv:2203.12277)."""
