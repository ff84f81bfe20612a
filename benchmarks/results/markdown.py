"""Rows are printed as they come, since a study is long."""

from tickmood.predictor.backtest.resampling import Estimate


def header(*names: str) -> None:
    print()
    row(*names)
    print("|---" * len(names) + "|")


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def points(found: Estimate) -> str:
    """A difference of accuracies, with its 95% interval."""
    if found.value is None or found.low is None or found.high is None:
        return "-"
    return f"{100 * found.value:+.1f} ({100 * found.low:+.1f} to {100 * found.high:+.1f})"
