"""Scoring, training and data sets for the text model, on a home."""
