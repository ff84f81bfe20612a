"""A report as one HTML file, with no scripts and nothing to fetch."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from tickmood.predictor.charts import Chart


class Table(NamedTuple):
    header: Sequence[str]
    rows: Sequence[Sequence[object]]


@dataclass(frozen=True)
class Heading:
    text: str


Part = str | Heading | Table | Chart  # a string is a paragraph


def page(title: str, parts: Sequence[Part]) -> str:
    from jinja2 import Environment, StrictUndefined

    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    template = environment.from_string(Path(__file__).with_suffix(".html").read_text("utf-8"))
    return template.render(title=title, parts=[(type(part).__name__, part) for part in parts])
