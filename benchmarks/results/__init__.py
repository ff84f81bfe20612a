"""The studies of docs/results.md. Each takes minutes, and prints its tables as Markdown."""
