"""The errors that tickmood shows to its users."""


class TickmoodError(Exception):
    """A problem that the user can fix. The message is one line: the cause, then the remedy."""
