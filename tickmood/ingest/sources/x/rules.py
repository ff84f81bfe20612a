"""The stream's rules. They live on X's server, where the user may keep others."""

from collections.abc import Iterable, Iterator

from tweepy import StreamRule
from tweepy.asynchronous import AsyncStreamingClient

from tickmood.core.settings.root import Settings
from tickmood.ingest.sources.x.api import Api
from tickmood.ingest.trouble import Trouble

TAG = "tickmood:"
_LONGEST = 512  # a rule must also serve as a search query


def wanted_rules(settings: Settings) -> dict[str, str]:
    """Each rule, with its tag."""
    own = settings.sources.x
    topics = {name: [f"${name}", *symbol.aliases] for name, symbol in settings.symbols.items()}
    if own.keywords:
        topics["market"] = list(settings.screening.keywords)
    conditions = "" if own.retweets else " -is:retweet"
    if languages := [f"lang:{language}" for language in settings.screening.languages]:
        conditions = f" {_any(languages)}{conditions}"
    return {
        _any(terms) + conditions: TAG + topic
        for topic, words in topics.items()
        for terms in _within(map(_term, words), _LONGEST - len(conditions))
    }


def _term(word: str) -> str:
    plain = word.lstrip("$#").isalnum() and word.lower() not in ("or", "and")
    return word if plain else '"{}"'.format(word.replace('"', " "))


def _any(terms: list[str]) -> str:
    return terms[0] if len(terms) == 1 else f"({' OR '.join(terms)})"


def _within(terms: Iterable[str], length: int) -> Iterator[list[str]]:
    group: list[str] = []
    for term in terms:
        if group and len(_any([*group, term])) > length:
            yield group
            group = []
        group.append(term)
    if group:
        yield group


async def bring_in_step(api: Api, wanted: dict[str, str]) -> None:
    async with api.client(AsyncStreamingClient) as client:
        present = (await client.get_rules()).get("data", [])
        ours = (rule for rule in present if (rule.get("tag") or "").startswith(TAG))
        if outdated := [rule["id"] for rule in ours if rule["value"] not in wanted]:
            await client.delete_rules(outdated)
        values = {rule["value"] for rule in present}
        if missing := [
            StreamRule(value, tag) for value, tag in wanted.items() if value not in values
        ]:
            for error in (await client.add_rules(missing)).get("errors", ()):
                rule, why = error.get("value"), error.get("details") or error.get("title")
                raise Trouble(f"X refused the rule {rule} ({why}): correct the symbol's aliases")
