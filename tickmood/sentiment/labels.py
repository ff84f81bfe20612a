"""The two questions that a model answers, and the order of its outputs."""

TONES = ("positive", "neutral", "negative")
STANCES = ("hawkish", "neutral", "dovish")
# A network's six outputs are these two groups of three, in this order.
TASKS: dict[str, tuple[str, ...]] = {"tone": TONES, "stance": STANCES}
