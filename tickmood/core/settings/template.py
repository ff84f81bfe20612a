"""The commented `tickmood.toml`, made from the settings' own descriptions and defaults."""

import json
import textwrap
from collections.abc import Iterator
from typing import Any, get_origin

from pydantic import BaseModel

from tickmood.core.settings.root import Settings, section_in

_HEADING = """\
# tickmood's settings. A line that starts with one # shows a default, or an example where the
# default is unset; remove the # to change it. An environment variable such as
# TICKMOOD_BUS__URL overrides this file.
"""


def template() -> str:
    return "\n".join([_HEADING, *_sections("", Settings.model_construct())])


def _sections(prefix: str, parent: BaseModel) -> Iterator[str]:
    for name, field in type(parent).model_fields.items():
        section, value = section_in(field.annotation), getattr(parent, name)
        if section is None:
            continue
        yield from _comment(field.description or section.__doc__ or "")
        if isinstance(value, BaseModel):
            yield from (f"[{prefix}{name}]", *_keys(section, value), "")
            yield from _sections(f"{prefix}{name}.", value)
        elif value and isinstance(value, dict):
            # Naming one entry replaces the default ones, so those are written out in force.
            for number, (key, entry) in enumerate(value.items()):
                keys = _keys(section, entry, in_force=True)
                yield f"[{prefix}{name}.{key}]"
                yield from (line for line in keys if number == 0 or not line.startswith("#"))
                yield ""
        else:
            origin = get_origin(field.annotation)
            path = f"{prefix}{name}.NAME" if origin is dict else f"{prefix}{name}"
            yield f"# [[{path}]]" if origin in (list, tuple) else f"# [{path}]"
            yield from (*_keys(section, section.model_construct()), "")


def _keys(section: type[BaseModel], values: BaseModel, in_force: bool = False) -> Iterator[str]:
    dumped = values.model_dump(mode="json")
    for name, field in section.model_fields.items():
        if section_in(field.annotation):
            continue
        value = dumped.get(name)
        if value is None:
            value = field.examples[0] if field.examples else ""
        yield from _comment(field.description or "")
        line = f"{name} = {_toml(value)}"
        yield line if in_force and name in values.model_fields_set else f"# {line}"


def _comment(text: str) -> list[str]:
    return textwrap.wrap(" ".join(text.split()), 100, initial_indent="## ", subsequent_indent="## ")


def _toml(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{json.dumps(k)} = {_toml(v)}" for k, v in value.items()) + "}"
    return json.dumps(value, ensure_ascii=False)
