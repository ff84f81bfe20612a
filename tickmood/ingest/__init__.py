"""Live sources, the simulator and screening."""
