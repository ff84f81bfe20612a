import numpy as np
from selectolax.lexbor import LexborHTMLParser

from tickmood.predictor.charts import Chart, Line, _outline
from tickmood.predictor.page import Heading, Table, page

TEXT = '_<script>$a$ & "b"</script>'


def test_text_stays_text_in_every_part():
    chart = Chart(TEXT, [Line(TEXT, [1, 2], [3, 4], band=([2, 3], [4, 5]))])
    html = LexborHTMLParser(page(TEXT, [TEXT, Heading(TEXT), Table([TEXT], [[TEXT]]), chart]))
    assert not html.css("script")
    for tag in ("h1", "p", "h2", "th", "td", "figcaption", "svg text"):
        assert TEXT in [node.text() for node in html.css(tag)], tag


def test_a_long_line_is_thinned_but_keeps_its_ends_and_spikes():
    y = np.random.default_rng(0).normal(size=100_000)
    y[[123, 98_765]] = 50, -50
    rows = _outline(y)
    assert len(rows) < 2100
    assert {0, 123, 98_765, 99_999} <= set(rows)
