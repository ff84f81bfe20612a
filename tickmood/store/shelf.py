"""Trained models: folders beside the tables, and in the catalog a record of which is in use."""

import hashlib
import json
import re
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from tickmood.core.errors import TickmoodError
from tickmood.core.time import from_us, now_us, to_us
from tickmood.store.catalog.database import Database, upsert
from tickmood.store.catalog.layout import activations, models

_ALWAYS = -(2**62)


@dataclass(frozen=True)
class ShelvedModel:
    name: str
    role: str  # "sentiment", or a predictor's symbol and horizon
    created_at: datetime
    facts: Mapping[str, Any]


@dataclass(frozen=True)
class Activation:
    name: str | None  # None: no model, or for sentiment the shipped one
    active_from: datetime | None  # in data time; None: always


class ModelShelf:
    def __init__(self, database: Database, root: str, cache: Path) -> None:
        """`root` is a folder or an s3:// address; models on S3 are copied into `cache`."""
        self._database = database
        self._remote = root if "://" in root else None
        self._local = cache if self._remote else Path(root)

    def add(
        self,
        role: str,
        folder: Path,
        facts: Mapping[str, Any] | None = None,
        name: str | None = None,
    ) -> str:
        """Copy a model in. Unless named, it is named after its role and content."""
        name = name or f"{re.sub(r'[^A-Za-z0-9.]+', '-', role)}-{_content_hash(folder)}"
        if not re.fullmatch(r"\w[\w.-]{0,120}", name):
            raise TickmoodError(f'"{name}" cannot name a model; use letters, digits, . and -.')
        self._place(str(folder), name)
        if _content_hash(self._local / name) != _content_hash(folder):
            raise TickmoodError(f'another model is named "{name}"; choose a new name.')
        if self._remote:
            _copy(str(folder), f"{self._remote}/{name}")
        # Last, so that a crash leaves an unlisted folder and never a listed model without one.
        row = {"name": name, "role": role, "created_at": now_us()}
        row["facts"] = json.dumps(facts or {}, default=str)
        with self._database.transaction() as connection:
            upsert(connection, models, [row], lambda new: {"facts": new.facts})
        return name

    def use(self, role: str, name: str | None, active_from: datetime | None = None) -> None:
        """From `active_from` on, in data time, this overrides every earlier choice for `role`."""
        if name is not None and self.get(name).role != role:
            raise TickmoodError(f'"{name}" is not a model for {role}; see `tickmood models list`.')
        since = _ALWAYS if active_from is None else to_us(active_from)
        with self._database.transaction() as connection:
            connection.execute(activations.insert().values(role=role, name=name, active_from=since))

    def active(self, role: str, at: datetime | None = None) -> str | None:
        """The model in use at a time; without one, the latest choice."""
        query = sa.select(activations.c.name).where(activations.c.role == role)
        if at is not None:
            query = query.where(activations.c.active_from <= to_us(at))
        with self._database.transaction() as connection:
            name: str | None = connection.scalar(query.order_by(activations.c.id.desc()).limit(1))
        return name

    def activations(self) -> dict[str, list[Activation]]:
        """Each role's choices, oldest first."""
        with self._database.transaction() as connection:
            rows = connection.execute(activations.select().order_by("id")).all()
        chosen: dict[str, list[Activation]] = {}
        for _, role, name, since in rows:
            start = None if since == _ALWAYS else from_us(since)
            chosen.setdefault(role, []).append(Activation(name, start))
        return chosen

    def get(self, name: str) -> ShelvedModel:
        found = self._select(models.c.name == name)
        if not found:
            raise TickmoodError(f'there is no model "{name}"; see `tickmood models list`.')
        return found[0]

    def folder(self, name: str) -> Path:
        """The model's files, on this machine."""
        self.get(name)
        if self._remote:
            self._place(f"{self._remote}/{name}", name)
        return self._local / name

    def list(self, role: str | None = None) -> Sequence[ShelvedModel]:
        """Oldest first."""
        return self._select(sa.true() if role is None else models.c.role == role)

    def _select(self, condition: sa.ColumnElement[bool]) -> Sequence[ShelvedModel]:
        with self._database.transaction() as connection:
            rows = connection.execute(models.select().where(condition).order_by("created_at")).all()
        return [
            ShelvedModel(name, role, from_us(created), json.loads(facts))
            for name, role, created, facts in rows
        ]

    def _place(self, source: str, name: str) -> None:
        """A folder appears whole or not at all."""
        target = self._local / name
        if target.exists():
            return
        self._local.mkdir(parents=True, exist_ok=True)
        staged = Path(tempfile.mkdtemp(prefix=".", dir=self._local))
        try:
            _copy(source, str(staged))
            staged.rename(target)
        except OSError:
            shutil.rmtree(staged)
            if not target.exists():
                raise


def _copy(source: str, target: str) -> None:
    from pyarrow import fs

    fs.copy_files(*(end if "://" in end else str(Path(end).resolve()) for end in (source, target)))


def _content_hash(folder: Path) -> str:
    digest = hashlib.sha256()
    for path in sorted(folder.rglob("*")):
        if path.is_file():
            digest.update(path.relative_to(folder).as_posix().encode() + path.read_bytes())
    return digest.hexdigest()[:8]
