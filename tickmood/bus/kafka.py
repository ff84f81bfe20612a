"""The bus on Kafka. Consumer groups share out partitions; the tables hold the offsets."""

import asyncio
import ssl
from collections.abc import Awaitable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from datetime import timedelta
from typing import Any

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, ConsumerRebalanceListener, TopicPartition
from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from aiokafka.errors import KafkaConnectionError, KafkaError, TopicAlreadyExistsError, for_code

from tickmood.bus.interface import TOPICS, Assignment, BusError, Layout, Message, Topic
from tickmood.core.errors import TickmoodError
from tickmood.core.settings.plumbing import BusSettings

_MARKET_RETENTION = timedelta(days=7)
_SEGMENT = timedelta(minutes=30)  # Kafka forgets whole segments, so retention is late by one
_BATCH_BYTES = 4 << 20
_BATCH_MESSAGES = 50_000
_CLOSE_S = 1.5
_CREATION_LOOKS = 25


class KafkaBus:
    def __init__(self, settings: BusSettings) -> None:
        self._settings = settings
        self._address = (settings.url or "").removeprefix("kafka://").rstrip("/")
        self._connection = _connection(self._address, settings)
        self._connecting = asyncio.Lock()
        self._layout: Layout | None = None
        self._producer: AIOKafkaProducer | None = None

    async def layout(self) -> Layout:
        async with self._connecting:
            if self._layout is None:
                admin = AIOKafkaAdminClient(**self._connection)
                try:
                    with _reaching(self._address):
                        await admin.start()
                        self._layout = await self._prepare(admin)
                finally:
                    await _briefly(admin.close())
        return self._layout

    async def send(self, topic: Topic, payloads: Sequence[tuple[int, bytes]]) -> None:
        await self.layout()
        async with self._connecting:
            if self._producer is None:
                producer = AIOKafkaProducer(**self._connection, enable_idempotence=True)
                self._producer = await self._started(producer)
        producer, name = self._producer, self._name(topic)
        try:
            with _reaching(self._address):
                queued = [await producer.send(name, data, partition=to) for to, data in payloads]
                await asyncio.gather(*queued)
        except BusError:
            self._producer = None  # an idempotent producer does not recover from every error
            await _briefly(producer.stop())
            raise

    async def subscribe(self, topic: Topic) -> "_Subscription":
        await self.layout()
        session_ms = _ms(self._settings.session_timeout)
        consumer = AIOKafkaConsumer(
            **self._connection,
            group_id=self._name(topic),
            enable_auto_commit=False,
            auto_offset_reset="earliest",
            isolation_level="read_committed",
            session_timeout_ms=session_ms,
            heartbeat_interval_ms=session_ms // 5,
            rebalance_timeout_ms=max(session_ms, 30_000),
            fetch_max_wait_ms=100,
            fetch_max_bytes=_BATCH_BYTES,
        )
        subscription = _Subscription(consumer, self._name(topic), self._address)
        await self._started(consumer)
        consumer.subscribe([self._name(topic)], listener=subscription)
        return subscription

    async def aclose(self) -> None:
        if self._producer:
            await _briefly(self._producer.stop())

    def _name(self, topic: Topic) -> str:
        return f"{self._settings.prefix}.{topic}"

    async def _started(self, client: Any) -> Any:
        try:
            with _reaching(self._address):
                await client.start()
        except BaseException:
            await _briefly(client.stop())
            raise
        return client

    async def _prepare(self, admin: AIOKafkaAdminClient) -> Layout:
        settings, existing = self._settings, await admin.list_topics()
        retention = {"texts": settings.retention, "market": _MARKET_RETENTION}
        for topic in TOPICS:
            if self._name(topic) not in existing:
                limits = {"retention.ms": _ms(retention[topic]), "segment.ms": _ms(_SEGMENT)}
                wanted = NewTopic(
                    self._name(topic),
                    settings.partitions,
                    settings.replicas,
                    topic_configs={name: str(value) for name, value in limits.items()},
                )
                for _, code, *detail in (await admin.create_topics([wanted], 10_000)).topic_errors:
                    if code not in (0, TopicAlreadyExistsError.errno):
                        raise for_code(code)(*detail)
        for _ in range(_CREATION_LOOKS):
            described = await admin.describe_topics([self._name(topic) for topic in TOPICS])
            counts = {entry["topic"]: len(entry["partitions"]) for entry in described}
            if all(counts.values()):
                break
            await asyncio.sleep(0.2)
        else:
            raise KafkaError("its topics are still being created")
        cluster = (await admin.describe_cluster())["cluster_id"]
        return Layout(f"{cluster}.{settings.prefix}", {t: counts[self._name(t)] for t in TOPICS})


class _Subscription(ConsumerRebalanceListener):  # type: ignore[misc]
    """A rebalance need not wait for the batch in hand: the table refuses the second commit."""

    def __init__(self, consumer: AIOKafkaConsumer, name: str, address: str) -> None:
        self._consumer, self._name, self._address = consumer, name, address
        self._committing: asyncio.Task[None] | None = None
        self.assignment = Assignment()

    def on_partitions_revoked(self, revoked: Collection[TopicPartition]) -> None:
        self.on_partitions_assigned(())

    def on_partitions_assigned(self, assigned: Collection[TopicPartition]) -> None:
        partitions = frozenset(entry.partition for entry in assigned)
        self.assignment = Assignment(partitions, self.assignment.generation + 1)

    async def seek(self, done: Mapping[int, int | None]) -> set[int]:
        places = {TopicPartition(self._name, number): offset for number, offset in done.items()}
        forgotten = set()
        with _reaching(self._address):
            oldest = await self._consumer.beginning_offsets(list(places))
            for place, offset in places.items():
                following = oldest[place] if offset is None else offset + 1
                if following < oldest[place]:
                    forgotten.add(place.partition)
                if place in self._consumer.assignment():
                    self._consumer.seek(place, max(following, oldest[place]))
        return forgotten

    async def poll(self, wait_s: float) -> list[Message]:
        with _reaching(self._address):
            fetched = await self._consumer.getmany(
                timeout_ms=int(wait_s * 1000), max_records=_BATCH_MESSAGES
            )
        return [
            Message(place.partition, record.offset, record.value or b"")
            for place, records in fetched.items()
            for record in records
        ]

    async def acknowledge(self, done: Mapping[int, int]) -> None:
        """Only for tools that show a group's lag, so it is neither awaited nor retried."""
        if self._committing is None or self._committing.done():
            offsets = {TopicPartition(self._name, n): offset + 1 for n, offset in done.items()}
            self._committing = asyncio.create_task(_briefly(self._consumer.commit(offsets)))

    async def close(self) -> None:
        if self._committing:
            await self._committing
        await _briefly(self._consumer.stop())


def _connection(address: str, settings: BusSettings) -> dict[str, Any]:
    protocol = "SSL" if settings.tls else "PLAINTEXT"
    options: dict[str, Any] = {"bootstrap_servers": address.split(","), "client_id": "tickmood"}
    if settings.tls:
        try:
            options["ssl_context"] = context = ssl.create_default_context(cafile=settings.ca_file)
            if settings.cert_file:
                context.load_cert_chain(settings.cert_file)
        except OSError as error:
            raise TickmoodError(f"bus.ca_file or bus.cert_file is unusable: {error}") from None
    if settings.sasl:
        if not (settings.username and settings.password):
            raise TickmoodError("bus.sasl needs bus.username and TICKMOOD_BUS__PASSWORD; set both.")
        protocol = f"SASL_{protocol}"
        options["sasl_mechanism"] = settings.sasl
        options["sasl_plain_username"] = settings.username
        options["sasl_plain_password"] = settings.password.get_secret_value()
    return options | {"security_protocol": protocol}


@contextmanager
def _reaching(address: str) -> Iterator[None]:
    try:
        yield
    except KafkaConnectionError as error:  # aiokafka gives no cause
        raise BusError(
            f"Kafka at {address} is not available: it is down, or bus.url, bus.tls, bus.ca_file or "
            "the SASL user or password is wrong."
        ) from error
    except (KafkaError, OSError) as error:
        raise BusError(f"Kafka at {address} is not available: {error}") from error


async def _briefly(call: Awaitable[object]) -> None:
    """aiokafka would wait for an absent broker for ever."""
    with suppress(KafkaError, OSError):
        await asyncio.wait_for(call, _CLOSE_S)


def _ms(duration: timedelta) -> int:
    return duration // timedelta(milliseconds=1)
