"""Results in words, the same in the terminal and in the report."""

from tickmood.predictor.metrics import Skill


def percent(share: float | None, signed: bool = False, digits: int = 1) -> str:
    return "-" if share is None else format(share, f"{'+' * signed}.{digits}%")


def against_rules(skill: Skill) -> str:
    if skill.accuracy is None:
        return "never tested, because the price did not move"
    rule, share = skill.baselines.best()
    return (
        f"right on {percent(skill.accuracy)} of {skill.moves:,} moves, against {percent(share)} "
        f"for the best trivial rule ({rule})"
    )
