"""Loopback servers that speak the protocols of the live sources."""
