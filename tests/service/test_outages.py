from datetime import timedelta

import pandas as pd

import tickmood
from tests.homes import deliver, make_home
from tests.recordings import at, mark, tick
from tickmood.core.events import Outage
from tickmood.core.time import to_us
from tickmood.service.outages import read_outages

MINUTE = timedelta(minutes=1)


def test_a_pause_costs_only_live_venues_and_only_until_imported_bars_fill_it(tmp_path):
    home, span = make_home(tmp_path), {"start": to_us(at(90)), "end": to_us(at(500))}
    paused = Outage(source="*", feed="trades", reason="stopped", known_at=span["end"], **span)
    deliver(home, tick(1, 0), mark(90))
    deliver(home, paused, mark(500))

    def lost(venue="test", interval=MINUTE, last_import=9):
        return read_outages(home, "BTC", venue, interval, last_import).height

    def fill(minutes):
        bars = pd.DataFrame({"time": [at(60 * n) for n in minutes], "close": 100.0})
        tickmood.import_history("bars", bars, symbol="BTC", venue="test", interval="1m", home=home)

    assert (lost(), lost("yahoo")) == (1, 0)
    fill([0, 1, 2, 3, 5, 6, 7, 8, 9])
    assert lost() == 1
    fill([4])
    assert (lost(), lost(interval=5 * MINUTE)) == (0, 0)
    assert (lost(interval=MINUTE / 6), lost(last_import=1)) == (1, 1)
