"""Calendar dates in any spelling, and which of day and month comes first."""

import re
import unicodedata
from collections.abc import Iterable
from datetime import date
from functools import lru_cache

from tickmood.core.time import now

ORDERS = ("dmy", "mdy", "ymd")

# How each month's name starts, in English, German, French, Spanish, Italian, Portuguese and Dutch.
_MONTHS = (
    *("jan ene gen", "feb fev", "mar mrz mrt maa", "apr avr abr", "may mai mag mei"),
    *("jun juin giu", "jul juil lug", "aug aou ago", "sep set", "oct okt ott out"),
    *("nov", "dec dez dic"),
)
_MONTH_OF = {start: n for n, starts in enumerate(_MONTHS, 1) for start in starts.split()}
_FILLER = re.compile(r"(mon|tue|wed|thu|fri|sat|sun)\w*|st|nd|rd|th|at|of|de|t|d|[年月日]")


@lru_cache(maxsize=1 << 16)
def readings(text: str) -> dict[str, date]:
    """The date that `text` is under each order of day, month and year that fits it."""
    plain = unicodedata.normalize("NFKD", re.sub(r"\(.*\)", "", text.lower()))
    plain = "".join(c for c in plain if not unicodedata.combining(c))
    numbers = re.findall(r"[0-9]+", plain)
    words = [word for word in re.findall(r"[^\W\d_]+", plain) if not _FILLER.fullmatch(word)]
    if words:
        month = _MONTH_OF.get(words[0][:4]) or _MONTH_OF.get(words[0][:3])
        if len(words) > 1 or not month or len(numbers) not in (1, 2):
            return {}
        day, year = sorted(numbers, key=lambda n: len(n) == 4) if numbers[1:] else ("1", *numbers)
        certain = _date(year, str(month), day) if numbers[1:] or len(year) == 4 else None
        return dict.fromkeys(ORDERS, certain) if certain else {}
    if len(numbers) == 1 and len(digits := numbers[0]) in (6, 8):
        year_first = len(digits) == 8 and _date(digits[:4], digits[4:6], digits[6:])
        cuts = (4, 6) if year_first else (2, 4)
        numbers = [digits[: cuts[0]], digits[cuts[0] : cuts[1]], digits[cuts[1] :]]
    elif re.fullmatch(r"\d{4}[-/]\d\d", plain):
        numbers.append("1")
    if len(numbers) != 3:
        return {}
    a, b, c = numbers
    if len(a) == 4:
        return dict.fromkeys(ORDERS, certain) if (certain := _date(a, b, c)) else {}
    found = {"dmy": _date(c, b, a), "mdy": _date(c, a, b), "ymd": _date(a, b, c)}
    return {order: day for order, day in found.items() if day}


def _date(year: str, month: str, day: str) -> date | None:
    if len(year) not in (2, 4) or len(month) > 2 or len(day) > 2:
        return None
    number = int(year)
    if len(year) == 2:
        number += 2000 if 2000 + number <= now().year + 1 else 1900
    try:
        return date(number, int(month), int(day)) if 1800 <= number <= 2200 else None
    except ValueError:
        return None


class OrderEvidence:
    """Which orders the dates seen so far allow."""

    def __init__(self) -> None:
        self.texts: dict[str, dict[str, date]] = {}

    def add(self, texts: Iterable[str]) -> None:
        self.texts |= {text: found for text in texts if (found := readings(text))}

    def orders(self) -> list[str]:
        """Those that fit the most dates, less any that reads them all as an earlier one does."""
        days = {o: [found.get(o) for found in self.texts.values()] for o in ORDERS}
        counts = {order: sum(map(bool, read)) for order, read in days.items()}
        orders = [order for order in ORDERS if counts[order] == max(counts.values())]
        orders = [o for i, o in enumerate(orders) if all(days[o] != days[p] for p in orders[:i])]
        if "dmy" in orders and all(re.fullmatch(r"\d+\.\d+\.\d+", text) for text in self.texts):
            return ["dmy"]  # no country writes the month first with points
        if "ymd" in orders and len(orders) > 1:
            # A year taken for a day scatters a few weeks over decades.
            spans = {o: max(filter(None, days[o])) - min(filter(None, days[o])) for o in orders}
            others = min(spans[order] for order in orders[:-1])
            if spans["ymd"] != others:
                return ["ymd"] if spans["ymd"] < others else orders[:-1]
        return orders

    def doubtful(self, orders: list[str]) -> str:
        """A date that the orders read differently."""
        return next(t for t, found in self.texts.items() if len({found.get(o) for o in orders}) > 1)

    def contrary(self, order: str) -> list[str]:
        """The dates that fit only another order."""
        return [text for text, found in self.texts.items() if order not in found]
