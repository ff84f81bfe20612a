"""What the routes share."""

from collections.abc import Callable
from datetime import datetime
from typing import Annotated

from fastapi import Depends, Request

from tickmood.bus.outlet import Outlet
from tickmood.service.home import Home
from tickmood.service.view.inventory import Inventory
from tickmood.web.metrics import Metrics
from tickmood.web.relay import Relay


class Context:
    def __init__(
        self, home: Home, outlet: Outlet, now: Callable[[], datetime], simulated: bool
    ) -> None:
        self.home, self.outlet, self.now, self.simulated = home, outlet, now, simulated
        self.inventory = Inventory(home)
        self.relay = Relay(home, now)
        self.metrics = Metrics(home, self.relay.broadcast, now)


async def _context(request: Request) -> Context:
    context: Context = request.app.state.context
    return context


Shared = Annotated[Context, Depends(_context)]
