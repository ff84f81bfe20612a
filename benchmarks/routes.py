"""Each route of the API, on a small history and on one ten times the size."""

import statistics
import tempfile
import time
from pathlib import Path

import httpx

import tickmood
from benchmarks.api import serving
from benchmarks.interfaces import AT, HOURS, PLAN, write_inputs
from tests.servers import free_ports

REPEATS = 9
BODIES = {
    "/v1/score": {"texts": [f"Bitcoin rises {n}% on strong demand" for n in range(100)]},
    "/v1/posts": {"posts": [{"text": f"Bitcoin rises {n}%"} for n in range(100)]},
    "/v1/ticks": {"ticks": [{"symbol": "BTC", "price": 100.0 + n} for n in range(100)]},
}


def addresses(last_call: str) -> list[str]:
    period = f"symbol=SIM&to={last_call}"
    return [
        *("/lastMinute", "/stats", "/TweetsLastDay", "/v1/status", "/metrics", "/v1/markets"),
        *("/v1/speeches", "/v1/keywords", "/v1/hit-rate?symbol=SIM", f"/v1/calls?{period}"),
        *(f"/v1/{route}?symbol=SIM&window=1h&at={AT}" for route in ("sentiment", "posts")),
        *(f"/v1/{route}?{period}&interval=1m" for route in ("sentiment/series", "bars")),
        f"/v1/calls/trace?symbol=SIM&horizon=1m&time={last_call}",
    ]


def timed(api: httpx.Client, method: str, address: str) -> str:
    taken, body = [], BODIES[address] if method == "POST" else None
    for _ in range(1 + REPEATS):
        began = time.perf_counter()
        api.request(method, address, json=body).raise_for_status()
        taken.append(1000 * (time.perf_counter() - began))
    return f"{statistics.median(taken[1:]):.0f} ms ({taken[0]:,.0f})"


def measure(hours: int) -> dict[str, str]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        home, (port,) = tickmood.Home(folder / "home"), free_ports(1)
        write_inputs(folder, hours)
        for kind in ("posts", "ticks"):
            tickmood.import_history(kind, folder / "past" / f"{kind}.csv", symbol="SIM", home=home)
        tickmood.train("SIM", home=home, **PLAN)
        tickmood.replay(folder / "next", symbol="SIM", home=home)
        last_call = f"{home.tables.calls.read()['event_time'].max():%Y-%m-%dT%H:%M:%S}"
        asked = [*(("GET", each) for each in addresses(last_call)), *(("POST", p) for p in BODIES)]
        with (
            serving(home, port, "api"),
            httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=60, trust_env=False) as api,
        ):
            return {f"{how} {to.partition('?')[0]}": timed(api, how, to) for how, to in asked}


def main() -> None:
    small, large = map(measure, HOURS)
    print("## Routes\n")
    print(
        f"`tickmood run api` on the same two markets: the median of {REPEATS} requests, and in "
        "brackets the first. A window is an hour, a page up to 1,000 minutes, and a POST has 100 "
        "items.\n"
    )
    print("| Route | Small | Ten times |\n|---|--:|--:|")
    for route in small:
        print(f"| `{route}` | {small[route]} | {large[route]} |")


if __name__ == "__main__":
    main()
