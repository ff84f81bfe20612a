"""Settings of downloads."""

from datetime import timedelta

from pydantic import Field

from tickmood.core.settings.ingest import WebUrl
from tickmood.core.settings.section import Duration, PositiveDuration, Section


class DownloadSettings(Section):
    """How `download` gets history. The addresses of Binance and the Fed are under `sources`."""

    tiingo_url: WebUrl = Field("https://api.tiingo.com", description="Tiingo's API.")
    retries: int = Field(4, ge=0, le=10, description="How often a failed request is repeated.")
    silence: PositiveDuration = Field(
        timedelta(seconds=30), description="A request that gets no answer for this long has failed."
    )
    fed_pause: Duration = Field(
        timedelta(milliseconds=500), description="The wait between two of the Fed's pages."
    )
