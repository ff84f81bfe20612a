"""Pure functions from bars and scores to features and labels."""
