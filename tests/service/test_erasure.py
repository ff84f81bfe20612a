from datetime import timedelta

import pytest

from tests.homes import deliver, files_holding, make_home, tickmood_json
from tests.recordings import at, mark, post
from tickmood.core.errors import TickmoodError
from tickmood.core.events import Deletion, Mark, Rejected
from tickmood.core.time import now, to_us
from tickmood.service.census import update_census
from tickmood.service.erasure import erase
from tickmood.service.maintenance import Maintainer
from tickmood.service.mood import mood

MAY = {"author": "did:may", "author_name": "maybelle"}


@pytest.fixture
def home(tmp_path):
    home = make_home(tmp_path)
    deliver(home, post("p1", 0, "Bitcoin soars over Zanzibar", **MAY), post("other", 1))
    deliver(home, post("p2", 2, "Ethereum crashes in Timbuktu", **MAY), mark(3))
    update_census(home)
    return home


def test_erasing_an_author_leaves_no_trace_and_changes_no_past_mood(home):
    before = mood(home, at=at(3))
    assert "catalog.db" in files_holding(home, "maybelle")
    assert tickmood_json(home, "erase", "--author", "@maybelle") == {"texts": 2}
    for trace in ("Zanzibar", "Timbuktu", "maybelle", "did:may"):
        assert files_holding(home, trace) == []
    assert files_holding(home, "says other")
    assert mood(home, at=at(3)) == before


def test_erasing_a_post_keeps_its_authors_other_posts(home):
    assert erase(home, post="p1").texts == 1
    assert files_holding(home, "Zanzibar") == []
    assert files_holding(home, "Timbuktu")
    assert home.catalog.census.author_count() == 2


def test_maintenance_erases_what_the_source_says_was_deleted(home):
    deliver(home, Deletion(source="test", author="did:may"), Deletion(source="test", id="other"))
    Maintainer(home).step()
    for trace in ("Zanzibar", "Timbuktu", "maybelle", "says other"):
        assert files_holding(home, trace) == []


def test_a_post_that_is_sent_again_after_its_erasure_stays_erased(home):
    erase(home, post="p1")
    deliver(home, post("p1", 0, "Bitcoin soars over Zanzibar", **MAY), mark(4))
    assert files_holding(home, "Zanzibar") == []


def test_a_post_that_was_still_on_the_bus_is_erased_on_arrival(home):
    assert erase(home, post="p3", source="test").texts == 0
    deliver(home, post("p3", 4, "Bitcoin rests in Samarkand"), mark(5))
    Maintainer(home).step()
    assert files_holding(home, "Samarkand") == []


def test_a_dead_letter_loses_its_text_within_a_day(home):
    for hours, word in ((23, "Oxus"), (1, "Indus")):
        time = to_us(now() - timedelta(hours=hours))
        deliver(home, Rejected(reason="broken", payload=word, known_at=time), Mark(time))
    Maintainer(home).step()
    assert files_holding(home, "Oxus") == []
    assert files_holding(home, "Indus")


def test_a_name_that_fits_two_accounts_or_none_erases_nothing(home):
    deliver(home, post("p3", 4, author="did:impostor", author_name="maybelle"))
    for name, cause in (("maybelle", "fits several"), ("mabel", "no stored text")):
        with pytest.raises(TickmoodError, match=cause):
            erase(home, author=name)
    assert home.tables.scores.read()["text"].null_count() == 0
