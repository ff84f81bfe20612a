"""Scheduled retraining, on a thread of its own so that calls go on meanwhile."""

import logging
import threading
from concurrent.futures import Future

from tickmood.core.time import format_time, from_us
from tickmood.predictor.predictor import Predictor
from tickmood.service.predict.shelved import Shelved, shelve
from tickmood.service.predict.train import activate, last_cutoff, note_cutoff, retrained

log = logging.getLogger(__name__)

ONE_AT_A_TIME = threading.Lock()  # to bound the memory, and since torch has one random state


class Retraining:
    """The successor of one model, at one cut-off."""

    def __init__(self, model: Shelved, cutoff: int) -> None:
        self.model, self.cutoff = model, cutoff
        self.active_from = model.facts.schedule.active(cutoff)
        self._result: Future[Predictor] = Future()
        # A stopping service need not wait: the cut-off is still due when it starts again.
        threading.Thread(target=self._train, name="retraining", daemon=True).start()

    def done(self) -> bool:
        return self._result.done()

    def finish(self) -> None:
        """Wait for the model and put it in use. After a failure, the old one carries on."""
        home, facts = self.model.home, self.model.facts
        error = self._result.exception()
        if home.models.active(facts.role) != self.model.name:
            return  # the user chose another model meanwhile
        if error is not None:
            at = format_time(from_us(self.cutoff))
            log.error("%s keeps its model: retraining at %s failed: %s", facts.role, at, error)
            note_cutoff(home, facts.role, self.cutoff)
            return
        place = facts.symbol, facts.venue, facts.origin
        successor = shelve(home, self._result.result(), facts.plan, *place)
        activate(successor, from_us(self.active_from))
        log.info("%s is retrained as %s.", facts.role, successor.name)

    def _train(self) -> None:
        try:
            with ONE_AT_A_TIME:
                predictor = retrained(self.model.home, self.model.facts, from_us(self.cutoff))
        except Exception as error:
            self._result.set_exception(error)
        else:
            self._result.set_result(predictor)


def due_cutoff(model: Shelved, now: int, skip_missed: bool) -> int | None:
    """The next cut-off that `now` has reached or, to skip missed ones, the latest."""
    schedule, due = model.facts.schedule, None
    coming = schedule.next_cutoff(last_cutoff(model.home, model.facts))
    while coming is not None and coming <= now:
        due, coming = coming, schedule.next_cutoff(coming) if skip_missed else None
    return due
