"""What a bus offers: ordered, durable partitions of bytes, delivered at least once."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, Protocol

from tickmood.core.errors import TickmoodError

Topic = Literal["texts", "market"]
TOPICS: tuple[Topic, ...] = ("texts", "market")


class BusError(TickmoodError):
    """The bus is absent or full. Trying again later is safe."""


class Message(NamedTuple):
    partition: int
    offset: int  # rises within a partition, with gaps
    payload: bytes


@dataclass(frozen=True)
class Layout:
    identity: str  # offsets mean nothing on a bus with another identity
    partitions: Mapping[Topic, int]


@dataclass(frozen=True)
class Assignment:
    partitions: frozenset[int] = frozenset()
    generation: int = 0  # changes even when the same partitions are lost and regained


class Subscription(Protocol):
    """One of a topic's workers, who share its partitions. Each keeps its own offsets."""

    @property
    def assignment(self) -> Assignment:
        """May change during any await. After a change, seek before using what `poll` returns."""

    async def seek(self, done: Mapping[int, int | None]) -> set[int]:
        """Go on after these offsets; returns the partitions that have forgotten what came next."""

    async def poll(self, wait_s: float) -> list[Message]:
        """A few megabytes at most; nothing if nothing comes in time."""

    async def acknowledge(self, done: Mapping[int, int]) -> None:
        """These offsets, and all before them, are stored elsewhere."""

    async def close(self) -> None: ...


class Bus(Protocol):
    """Connects on first use. Any call may raise `BusError`."""

    async def layout(self) -> Layout: ...

    async def send(self, topic: Topic, payloads: Sequence[tuple[int, bytes]]) -> None:
        """Append each payload to its partition, in order. Returns once all are durable."""

    async def subscribe(self, topic: Topic) -> Subscription: ...

    async def aclose(self) -> None: ...
