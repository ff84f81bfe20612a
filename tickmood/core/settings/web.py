"""Settings of the API and of alerts."""

from tickmood.core.settings.section import Section


class ApiSettings(Section):
    """The API and the dashboard."""


class AlertSettings(Section):
    """Webhooks."""
