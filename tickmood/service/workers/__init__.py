"""The workers that move events from the bus into the tables."""
