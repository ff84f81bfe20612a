"""Settings of downloads."""

from tickmood.core.settings.section import Section


class DownloadSettings(Section):
    """Where `download` gets history."""
