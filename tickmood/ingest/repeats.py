"""The recent texts against which a new one is a repeat, a copy or an edit."""

from collections import deque

import msgspec
from rapidfuzz import fuzz, process

from tickmood.core.settings.ingest import ScreeningSettings
from tickmood.core.time import to_us

MAX_TEXTS = 500_000
MAX_TEXTS_PER_AUTHOR = 100
_DISORDER_US = 10 * 60 * 1_000_000  # how far one partition may run ahead of another


class Text(msgspec.Struct, gc=False):
    key: int
    time: int
    author: int | None
    fingerprint: int
    words: str
    replaces: int | None  # the key of its first version, if it is an edit
    dropped: str | None = None
    retracted: bool = False


class RecentTexts:
    """Texts are forgotten as later ones arrive, one by one, so batching changes no verdict."""

    def __init__(self, settings: ScreeningSettings) -> None:
        self._repeat_similarity = settings.repeat_similarity
        self._retract_similarity = settings.retract_similarity
        self._repeat_window = to_us(settings.repeat_window)
        self._copy_window = to_us(settings.copy_window)
        self._horizon = max(self._repeat_window, self._copy_window) + _DISORDER_US
        self._arrivals: deque[Text] = deque()
        self._by_key: dict[int, Text] = {}
        self._by_author: dict[int, tuple[list[str], list[Text]]] = {}
        self._counted: dict[int, Text] = {}  # by fingerprint
        self._latest_edit: dict[int, Text] = {}  # by the key of the first version

    def __len__(self) -> int:
        return len(self._arrivals)

    def judge(self, text: Text) -> list[int]:
        """Set `text.dropped` unless it is set, and return the keys of the texts it retracts."""
        if (same := self._by_key.get(text.key)) is not None:
            # Files may list one post under several symbols, which changes its fingerprint.
            again = same.fingerprint == text.fingerprint
            text.dropped = text.dropped or ("duplicate" if again else same.dropped)
            return []
        retracts = [] if text.replaces is None else self._earlier_versions(text.replaces)
        if text.dropped is None:
            if text.author in self._by_author:
                self._compare_with_author(text, retracts)
            counted = self._counted.get(text.fingerprint)
            if (
                counted is not None
                and text.dropped is None
                and abs(text.time - counted.time) < self._copy_window
                and not _versions(text, counted)
            ):
                text.dropped = "copy"
            self._add(text)
        for key in retracts:
            self.retract(key)
        return retracts

    def remember(self, text: Text) -> None:
        """Take in a text that was judged before, here or by another worker."""
        if text.key not in self._by_key:
            self._add(text)

    def retract(self, key: int) -> None:
        if (text := self._by_key.get(key)) is not None:
            text.retracted = True

    def _earlier_versions(self, first: int) -> list[int]:
        edit = self._latest_edit.get(first)
        return [first] if edit is None or edit.retracted else [first, edit.key]

    def _compare_with_author(self, text: Text, retracts: list[int]) -> None:
        assert text.author is not None
        words, texts = self._by_author[text.author]
        for _, similarity, index in process.extract(
            text.words, words, scorer=fuzz.ratio, score_cutoff=self._repeat_similarity, limit=None
        ):
            if text.dropped and similarity <= self._retract_similarity:
                return
            earlier = texts[index]
            if (
                similarity > self._repeat_similarity
                and abs(text.time - earlier.time) < self._repeat_window
                and not _versions(text, earlier)
            ):
                text.dropped = "repeat"
                counts = earlier.dropped is None and not earlier.retracted
                if counts and similarity > self._retract_similarity:
                    retracts.append(earlier.key)

    def _add(self, text: Text) -> None:
        arrivals, oldest = self._arrivals, text.time - self._horizon
        while arrivals and (arrivals[0].time < oldest or len(arrivals) >= MAX_TEXTS):
            self._forget(arrivals.popleft())
        arrivals.append(text)
        self._by_key[text.key] = text
        if text.dropped is None:
            self._counted[text.fingerprint] = text
            if text.replaces is not None:
                self._latest_edit[text.replaces] = text
        if text.author is None:
            return
        if (own := self._by_author.get(text.author)) is None:
            self._by_author[text.author] = [text.words], [text]
            return
        words, texts = own
        words.append(text.words)
        texts.append(text)
        if len(texts) > MAX_TEXTS_PER_AUTHOR:
            del words[0], texts[0]

    def _forget(self, text: Text) -> None:
        del self._by_key[text.key]
        if self._counted.get(text.fingerprint) is text:
            del self._counted[text.fingerprint]
        if text.replaces is not None and self._latest_edit.get(text.replaces) is text:
            del self._latest_edit[text.replaces]
        if text.author is not None:
            words, texts = self._by_author[text.author]
            if len(texts) == 1:
                del self._by_author[text.author]
            elif texts[0] is text:
                del words[0], texts[0]


def _versions(new: Text, earlier: Text) -> bool:
    """Whether both are versions of one post."""
    return new.replaces is not None and new.replaces in (earlier.key, earlier.replaces)
