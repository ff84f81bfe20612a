"""Readers for users' files, price downloads and public data sets."""
