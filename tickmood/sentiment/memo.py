"""Remembering what a function made of each word, without the bookkeeping of `lru_cache`."""

from collections.abc import Callable
from typing import TypeVar

Made = TypeVar("Made")

_MOST_WORDS = 2**18
_LONGEST_WORD = 20  # anything longer is a link or an address, which will not come again


class WordMemo(dict[str, Made]):
    def __init__(self, make: Callable[[str], Made]) -> None:
        self.make = make

    def __missing__(self, word: str) -> Made:
        made = self.make(word)
        if len(word) <= _LONGEST_WORD:
            if len(self) >= _MOST_WORDS:
                self.clear()
            self[word] = made
        return made
