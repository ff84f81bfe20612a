import pytest

from tests.homes import make_home, tickmood
from tickmood.core.errors import TickmoodError
from tickmood.core.settings.root import Settings
from tickmood.service.home import Home


def test_init_writes_the_defaults_and_never_overwrites(tmp_path):
    home = Home(tmp_path)
    tickmood(home, "init")
    assert home.settings == Settings()
    assert "exists" in tickmood(home, "init", status=1).stderr


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "[symbols.SOL]\nalisaes = []",
            'symbols.SOL.alisaes is not a setting; did you mean "aliases"',
        ),
        ("[stor]\n", 'did you mean "store"'),
        ('[store]\ncommit_every = "soon"', 'store.commit_every: "soon" is not a duration'),
        ("[bus\n", "not valid TOML"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, message):
    with pytest.raises(TickmoodError, match=message):
        _ = make_home(tmp_path, text).settings


def test_a_variable_overrides_one_key_of_the_file(tmp_path, monkeypatch):
    monkeypatch.setenv("TICKMOOD_BUS__PREFIX", "variable")
    bus = make_home(tmp_path, bus={"prefix": "file", "partitions": 7}).settings.bus
    assert (bus.prefix, bus.partitions) == ("variable", 7)


def test_choosing_a_venue_keeps_a_symbols_aliases(tmp_path, monkeypatch):
    monkeypatch.setenv("TICKMOOD_SYMBOLS__SOL__VENUE", "coinbase")
    text = '[symbols.btc]\nvenue = "Binance"\n[symbols.SOL]\naliases = ["solana"]'
    btc, sol = make_home(tmp_path, text).settings.symbols.values()
    assert (btc.venue, "bitcoin" in btc.aliases) == ("binance", True)
    assert (sol.venue, sol.aliases) == ("coinbase", ("solana",))


def test_an_error_does_not_repeat_a_secret(tmp_path):
    with pytest.raises(TickmoodError) as caught:
        _ = make_home(tmp_path, bus={"pasword": "hunter2"}).settings
    assert "hunter2" not in str(caught.value)
