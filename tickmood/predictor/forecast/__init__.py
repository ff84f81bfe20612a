"""Price paths, with bands whose coverage was measured."""
