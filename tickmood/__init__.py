"""tickmood."""
