"""X: the filtered stream, its rules, gaps, spending and deletions."""
