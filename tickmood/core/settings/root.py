"""All settings, read from `tickmood.toml` and the environment."""

import difflib
import tomllib
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel, Field, ValidationError, field_validator
from pydantic_settings import BaseSettings, PydanticBaseSettingsSource, SettingsConfigDict
from pydantic_settings.exceptions import SettingsError

from tickmood.core.errors import TickmoodError
from tickmood.core.settings.features import FeatureSettings
from tickmood.core.settings.history import DownloadSettings
from tickmood.core.settings.ingest import (
    DEFAULT_SYMBOLS,
    ScreeningSettings,
    SourceSettings,
    SymbolSettings,
)
from tickmood.core.settings.plumbing import BusSettings, StoreSettings, TimingSettings
from tickmood.core.settings.predictor import CostSettings, PredictorSettings
from tickmood.core.settings.web import AlertSettings, ApiSettings


class Settings(BaseSettings):
    """A variable such as TICKMOOD_BUS__URL overrides `url` under `[bus]`."""

    model_config = SettingsConfigDict(
        env_prefix="TICKMOOD_", env_nested_delimiter="__", frozen=True, extra="forbid"
    )

    symbols: dict[str, SymbolSettings] = Field(default_factory=lambda: dict(DEFAULT_SYMBOLS))
    sources: SourceSettings = Field(default_factory=SourceSettings)
    screening: ScreeningSettings = Field(default_factory=ScreeningSettings)
    features: FeatureSettings = Field(default_factory=FeatureSettings)
    predictor: PredictorSettings = Field(default_factory=PredictorSettings)
    costs: CostSettings = Field(default_factory=CostSettings)
    download: DownloadSettings = Field(default_factory=DownloadSettings)
    api: ApiSettings = Field(default_factory=ApiSettings)
    alerts: AlertSettings = Field(default_factory=AlertSettings)
    timing: TimingSettings = Field(default_factory=TimingSettings)
    bus: BusSettings = Field(default_factory=BusSettings)
    store: StoreSettings = Field(default_factory=StoreSettings)

    @field_validator("symbols", mode="before")
    @classmethod
    def _in_capitals(cls, symbols: Any) -> Any:
        """Variables name a symbol in lower case. BTC and ETH keep aliases that are not set."""
        if not isinstance(symbols, dict):
            return symbols
        merged: dict[str, Any] = {}
        for written, values in symbols.items():
            name = written.upper()
            usual = {"aliases": DEFAULT_SYMBOLS[name].aliases} if name in DEFAULT_SYMBOLS else {}
            merged[name] = merged.get(name, usual) | values if isinstance(values, dict) else values
        return merged

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return env_settings, init_settings


def load_settings(path: Path) -> Settings:
    try:
        written = tomllib.loads(path.read_text("utf-8-sig")) if path.exists() else {}
        return Settings(**written)
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise TickmoodError(f"{path} is not valid TOML: {error}. Correct it.") from None
    except SettingsError as error:
        raise TickmoodError(f"A TICKMOOD_ variable cannot be read: {error}.") from None
    except ValidationError as error:
        # Values are left out: one of them may be a password.
        faults = "; ".join(_explain(e["type"], e["loc"], e["msg"]) for e in error.errors())
        raise TickmoodError(f"{path}: {faults}") from None


def _explain(kind: str, location: tuple[int | str, ...], message: str) -> str:
    key = ".".join(map(str, location))
    if kind != "extra_forbidden":
        return f"{key}: {message.removeprefix('Value error, ')}"
    known = list(_section_at(location[:-1]).model_fields)
    if close := difflib.get_close_matches(str(location[-1]).lower(), known, 1):
        return f'{key} is not a setting; did you mean "{close[0]}"?'
    return f"{key} is not a setting; the choices are {', '.join(known)}."


def _section_at(location: tuple[int | str, ...]) -> type[BaseModel]:
    section: type[BaseModel] = Settings
    for step in location:
        if field := section.model_fields.get(str(step)):
            section = section_in(field.annotation) or section
    return section


def section_in(annotation: Any) -> type[BaseModel] | None:
    """The section that a field holds: alone, optionally, in a list or by name."""
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(section_in, get_args(annotation))), None)
