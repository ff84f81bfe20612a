"""The workers, and the operations that join the parts."""
