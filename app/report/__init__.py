"""A study's results in words, tables and one page."""
