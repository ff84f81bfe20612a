"""Small, changing facts in SQL: cursors, health, authors, keywords, erasures and models."""
