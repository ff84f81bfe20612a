"""A home: the settings, and the tables, catalog, models and bus that they point to."""

import os
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from tickmood.core.errors import TickmoodError
from tickmood.core.settings.root import Settings, load_settings

if TYPE_CHECKING:
    from tickmood.bus.interface import Bus
    from tickmood.core.digest import Digest
    from tickmood.store.catalog.catalog import Catalog
    from tickmood.store.shelf import ModelShelf
    from tickmood.store.tables import Tables


class Home:
    """Each part is imported and opened on first use, so that a short command starts quickly."""

    def __init__(self, path: str | Path | None = None) -> None:
        chosen = path or os.environ.get("TICKMOOD_HOME") or "~/.tickmood"
        self.path = Path(chosen).expanduser().resolve()
        if self.path.is_file():
            raise TickmoodError(f"{self.path} is a file; a home is a folder.")
        # It holds other people's posts and the key to their hashes.
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.settings_path = self.path / "tickmood.toml"

    @cached_property
    def settings(self) -> Settings:
        return load_settings(self.settings_path)

    @cached_property
    def tables(self) -> "Tables":
        from tickmood.store.tables import Tables

        root = self.settings.store.tables or "tables"
        return Tables(root if "://" in root else str(self.path / Path(root).expanduser()))

    @cached_property
    def catalog(self) -> "Catalog":
        from tickmood.store.catalog.catalog import Catalog

        url = self.settings.store.catalog
        return Catalog(url.get_secret_value() if url else f"sqlite:///{self.path}/catalog.db")

    @cached_property
    def models(self) -> "ModelShelf":
        from tickmood.store.shelf import ModelShelf

        root = (self.settings.store.tables or "").rstrip("/")
        if "://" not in root:
            root = str(self.path / Path(root).expanduser())
        return ModelShelf(self.catalog.database, f"{root}/models", cache=self.path / "models")

    @cached_property
    def digest(self) -> "Digest":
        from tickmood.core.digest import Digest

        return Digest(self.catalog.secret())

    def bus(self) -> "Bus":
        """A new connection; close it with `aclose`."""
        settings = self.settings.bus
        url = settings.url or f"sqlite:///{self.path}/bus.db"
        if url.startswith("kafka://"):
            from tickmood.bus.kafka import KafkaBus

            return KafkaBus(settings)
        if url.startswith("sqlite:///"):
            from tickmood.bus.sqlite import SqliteBus

            return SqliteBus(self.path / url.removeprefix("sqlite:///"))
        raise TickmoodError("bus.url must start with kafka:// or sqlite:///; correct it.")

    def write_settings(self) -> Path:
        from tickmood.core.settings.template import template

        if self.settings_path.exists():
            raise TickmoodError(f"{self.settings_path} exists; edit it, or move it and try again.")
        self.settings_path.write_text(template(), "utf-8")
        return self.settings_path
