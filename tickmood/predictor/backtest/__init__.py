"""Walk-forward tests: how good the calls were, what they earned, and what sentiment added."""
