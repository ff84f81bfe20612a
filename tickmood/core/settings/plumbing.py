"""Settings of the bus, the store and the clock."""

from datetime import timedelta
from pathlib import Path
from typing import Literal, Self

from pydantic import Field, SecretStr, model_validator

from tickmood.core.settings.section import Duration, PositiveDuration, Section


class BusSettings(Section):
    """The log between sources and workers."""

    url: str | None = Field(
        None,
        description="kafka://host:9092[,host2:9092], or sqlite:///path. Unset: a log in the home.",
        examples=["kafka://localhost:9092"],
    )
    prefix: str = Field(
        "tickmood",
        pattern=r"^[\w.-]+$",
        description="Kafka topics and groups start with this. Give each deployment its own.",
    )
    partitions: int = Field(4, ge=1, description="Partitions of a Kafka topic, when it is created.")
    replicas: int = Field(1, ge=1, description="Copies of a Kafka topic, when it is created.")
    retention: PositiveDuration = Field(
        timedelta(hours=23),
        description="Kafka forgets texts after this, so that deleted posts are gone within a day.",
    )
    session_timeout: PositiveDuration = Field(
        timedelta(seconds=10), description="A Kafka worker silent this long loses its partitions."
    )
    tls: bool = Field(False, description="Reach Kafka over TLS.")
    ca_file: Path | None = Field(
        None, description="The broker's authority, if the system does not trust it."
    )
    cert_file: Path | None = Field(None, description="A client certificate, with its key.")
    sasl: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] | None = Field(
        None, description="The SASL mechanism.", examples=["SCRAM-SHA-512"]
    )
    username: str | None = Field(None, description="The SASL user.")
    password: SecretStr | None = Field(None, description="Set TICKMOOD_BUS__PASSWORD instead.")


class StoreSettings(Section):
    """Where tables, models and the catalog live."""

    tables: str | None = Field(
        None,
        description="A folder, or s3://bucket/path with the AWS_* variables set. Unset: the home.",
        examples=["s3://bucket/tickmood"],
    )
    catalog: SecretStr | None = Field(
        None,
        description="A SQLAlchemy URL of PostgreSQL, MySQL or SQLite. Unset: a file in the home.",
        examples=["postgresql+psycopg://tickmood@localhost/tickmood"],
    )
    commit_every: PositiveDuration = Field(
        timedelta(milliseconds=500),
        description="A worker commits at most this often, unless behind.",
    )
    maintain_every: PositiveDuration = Field(
        timedelta(minutes=1),
        description="How often small files are merged.",
        le=timedelta(minutes=5),
    )
    erase_every: PositiveDuration = Field(
        timedelta(hours=1), description="How often deleted posts and accounts are erased."
    )
    keep_ticks: PositiveDuration | None = Field(
        None,
        description="Older ticks are rolled into bars and deleted. Unset: ticks are kept.",
        examples=["30d"],
    )
    roll_into: PositiveDuration = Field(
        timedelta(seconds=1), description="The interval of those bars."
    )


class TimingSettings(Section):
    """When things count as known."""

    grace: Duration = Field(
        timedelta(seconds=2),
        description="A bar is sealed this long after its close. Later ticks are left out of it.",
    )
    latency: Duration = Field(
        timedelta(seconds=1),
        description="A row from a file is known this long after its own time.",
    )
    lateness: PositiveDuration = Field(
        timedelta(minutes=5), description="A post that is older on arrival does not count."
    )
    news_lateness: PositiveDuration = Field(
        timedelta(hours=2), description="The same for headlines and speeches, which are polled."
    )
    mark_every: PositiveDuration = Field(
        timedelta(milliseconds=500), description="How often the clock advances the watermarks."
    )

    @model_validator(mode="after")
    def _history_reaches_its_bars(self) -> Self:
        if self.latency > self.grace:
            raise ValueError("latency exceeds grace, so imported ticks would all miss their bars")
        return self
