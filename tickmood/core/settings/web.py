"""Settings of the API and of alerts."""

from datetime import timedelta
from typing import Literal, get_args

from pydantic import Field, HttpUrl, Secret, SecretStr, field_validator

from tickmood.core.settings.section import PositiveDuration, Section

AlertKind = Literal["call", "spike", "speech", "silence"]


class ApiSettings(Section):
    """The API and the dashboard."""

    host: str = Field(
        "127.0.0.1", description="The address to listen on. Any but loopback needs a token."
    )
    port: int = Field(8000, ge=0, le=65535, description="The port; 0 takes a free one.")
    token: SecretStr | None = Field(
        None, description="What clients must send. Set TICKMOOD_API__TOKEN instead."
    )

    @field_validator("token")
    @classmethod
    def _fits_a_header(cls, token: SecretStr | None) -> SecretStr | None:
        text = token.get_secret_value().strip() if token else ""
        if not all("!" <= character <= "~" for character in text):
            raise ValueError("use ASCII without spaces; `openssl rand -hex 24` makes a good one")
        return SecretStr(text) if text else None


class AlertSettings(Section):
    """Webhooks, sent by the `api` role."""

    webhook: Secret[HttpUrl] | None = Field(
        None,
        description="Alerts are posted here as JSON. Unset: there are none. If the address holds "
        "a secret, set TICKMOOD_ALERTS__WEBHOOK instead.",
        examples=["https://example.com/hooks/tickmood"],
    )
    kinds: tuple[AlertKind, ...] = Field(get_args(AlertKind), description="Which alerts to send.")
    confidence: float = Field(
        0.7, ge=0, le=1, description="A call of up or down is confident from this probability."
    )
    spike: float = Field(
        0.3,
        gt=0,
        le=2,
        description="Sentiment spikes when it is this far from that of the hour before, "
        "and further than chance explains.",
    )
    spike_window: PositiveDuration = Field(
        timedelta(minutes=5), description="The window whose sentiment is compared with that hour."
    )
    spike_texts: int = Field(10, ge=2, description="Both need at least this many texts.")
    silence: PositiveDuration = Field(
        timedelta(minutes=10), description="A source is silent after this long without a sign."
    )
    cooldown: PositiveDuration = Field(
        timedelta(minutes=30),
        description="A call or spike is not sent again, for one symbol and direction, within this.",
    )
