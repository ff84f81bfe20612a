"""Which assets move like currencies."""
