"""Features that the user wrote."""

import runpy
from functools import cache
from pathlib import Path

from tickmood.core.errors import TickmoodError
from tickmood.core.settings.features import FeatureSettings
from tickmood.features.audit import audit
from tickmood.features.registry import BAR_FEATURES
from tickmood.service.home import Home


def load_plugins(home: Home, settings: FeatureSettings) -> None:
    """Run each of the files once, which registers its features, and try those out."""
    for name in settings.plugins:
        _run((home.path / Path(name).expanduser()).resolve())


@cache
def _run(path: Path) -> None:
    if not path.is_file():
        raise TickmoodError(f"{path} does not exist; correct features.plugins in the settings.")
    known = dict(BAR_FEATURES)
    try:
        runpy.run_path(str(path))
        for name, feature in BAR_FEATURES.items():
            if feature is not known.get(name):
                audit(feature)
    except TickmoodError as error:
        raise TickmoodError(f"{path}: {error}") from None
    except Exception as error:
        raise TickmoodError(f"{path} failed with {error!r}; correct it.") from error
