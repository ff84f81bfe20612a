"""The API's limits. docs/api.md states them."""

from datetime import timedelta

MAX_BODY_BYTES = 16 << 20
MAX_BATCH = 10_000  # texts, posts or ticks in a request
MAX_PAGE = 10_000
MAX_WINDOW = timedelta(days=366)
MAX_LISTENERS = 256
BUS_PATIENCE_S = 10
