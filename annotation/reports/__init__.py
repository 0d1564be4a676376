"""A study's figures, and the words, tables and charts that show them."""
