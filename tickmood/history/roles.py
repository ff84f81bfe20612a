"""What columns mean, by their names or by `--columns`."""

import difflib
import re
from collections.abc import Iterable, Mapping, Sequence

from tickmood.core.errors import TickmoodError
from tickmood.history.header import key_of
from tickmood.history.options import ReadOptions

Vocabulary = Mapping[str, Sequence[str]]  # for each role, the names of its column, best first
Roles = dict[str, str]  # the column of each role


def _vocabulary(**names: str) -> Vocabulary:
    return {role: [key_of(name) for name in text.split()] for role, text in names.items()}


TIME_NAMES = _vocabulary(
    time="""opentime starttime timestart periodstart timeperiodstart timeopen windowstart createdat
    tweetcreatedat created createdutc publishedat published pubdate postedat datetime timestamp
    transacttime tradetime time date unix unixtime unixtimestamp epoch ts tsevent eventtime
    siptimestamp timeexchange gmttime localtime timemsc dates day tradedate tradingday postdate
    publishdate tweetdate start mts t dt datum zeit uhrzeit zeitstempel fecha hora heure data
    ora dtyyyymmdd observationdate 日付 日時 日期 时间 дата время index indexlevel0"""
)
PRICE_NAMES = _vocabulary(
    symbol="symbol ticker sym pair instrument tradingsymbol productid asset code",
    venue="venue",
    end="closetime endtime timeclose timeend periodend timeperiodend",
    open="""open openprice priceopen opening pxopen o mido ouv ouverture ouvert eröffnung eröffn
    eröffnungskurs erster apertura abertura 始値 开盘 开盘价 откр""",
    high="""high highprice pricehigh pxhigh h midh max maximum plushaut haut hoch höchstkurs máximo
    máxima massimo 高値 最高 最高价 макс""",
    low="""low lowprice pricelow pxlow l midl min minimum plusbas bas tief tiefstkurs mínimo mínima
    minimo 安値 最低 最低价 мин""",
    close="""close closeprice priceclose closing closingprice closelast pxlast pxclose c midc
    clôture dernier schluss schlusskurs zuletzt cierre último fechamento chiusura
    終値 收盘 收盘价""",
    adj_open="adjopen adjustedopen",
    adj_high="adjhigh adjustedhigh",
    adj_low="adjlow adjustedlow",
    adj_close="adjclose adjustedclose closeadj adjusted adjcloseprice adjustedprice",
    adj_volume="adjvolume adjustedvolume",
    price="""price tradeprice last lastprice ltp px p prix preis kurs cours precio preço prezzo
    цена 价格 settle pxsettle mid midprice rate value""",
    bid="bid bidprice bestbid bestbidprice bidpx pxbid",
    ask="ask askprice bestask bestaskprice askpx pxask offer",
    size="""size quantity qty amount volume vol tradesize lastsize lastqty shares basevolume
    volumefrom volumetraded totalvolume pxvolume sharestraded realvolume v q sz volumen stücke
    menge quantité volumi 出来高 成交量 объём""",
    notional="""notional volumenotional quotevolume quoteassetvolume volumeto volumequote turnover
    dollarvolume""",
    trades="trades tradecount tradesdone numberoftrades numtrades count transactions n tickvol",
    buy_volume="buyvolume takerbuyvolume takerbuybaseassetvolume takerbuybasevolume takerbuybase",
    median="median",
    side="side takerside aggressorside aggressor direction buysell",
    buyer_maker="isbuyermaker buyermaker wasthebuyerthemaker m",
    spread="",
    id="tradeid aggtradeid id tid",
)
TEXT_NAMES = _vocabulary(
    text="""fulltext text tweet tweettext rawcontent content tweetcontent body message post
    posttext selftext original tweets comment speech transcript sentence headline title""",
    id="idstr tweetid statusid postid id",
    author="authorid useridstr userid did",
    author_name="""speaker username screenname userscreenname authorusername userusername handle
    authorname author user writer""",
    followers="""followers followerscount followercount userfollowers userfollowerscount
    userfollowercount authorfollowers""",
    following="following followingcount friendscount friends userfriends userfriendscount",
    lang="lang language",
    title="title headline subject",
    url="url link permalink tweeturl",
    symbol="symbol ticker stock stockname tickersymbol",
    source="",
    replaces="",
)
ALL_NAMES = frozenset(
    name
    for vocabulary in (TIME_NAMES, PRICE_NAMES, TEXT_NAMES)
    for names in vocabulary.values()
    for name in names
    if len(name) > 1 or name in "tpc"
)
_ALSO_CALLED = {"volume": "size", "user": "author_name", "speaker": "author_name"}
_IGNORED = ("", "-", "_", "skip", "ignore")
_QUALIFIER = re.compile(
    r"^\d[a-z]?\. |\s*[(\[].*|[\s_](?:in[\s_])?(?:usd|eur|gbp|jpy|utc|gmt|e[sd]?t|ces?t|[mun]?s)$",
    re.IGNORECASE,
)


def columns_called(names: Sequence[str], columns: Iterable[str]) -> list[str]:
    """The columns that bear one of `names`, best first. `Price (USD)` is called price."""
    ranked = []
    for column in columns:
        for inexact, key in enumerate((key_of(column), key_of(_QUALIFIER.sub("", column)))):
            if key in names:
                ranked.append((names.index(key), inexact, column))
                break
    return [column for *_, column in sorted(ranked, key=lambda rank: rank[:2])]


def roles_by_name(vocabulary: Vocabulary, columns: Iterable[str], given: Roles) -> Roles:
    """`given`, and a column for each other role that has one. No column serves twice."""
    roles = dict(given)
    free = [column for column in columns if column not in roles.values()]
    for role, names in vocabulary.items():
        if role not in roles and (found := columns_called(names, free)):
            roles[role] = found[0]
            free.remove(found[0])
    return {role: column for role, column in roles.items() if column}


def listed_columns(options: ReadOptions) -> list[str]:
    """`--columns` as items, each `role=column` or a role for the next column."""
    spec = options.columns or ()
    if isinstance(spec, Mapping):
        return [f"{role}={column}" for role, column in spec.items()]
    parts = [spec] if isinstance(spec, str) else spec
    return [item.strip() for part in parts for item in part.split(",")]


def given_roles(options: ReadOptions, vocabulary: Vocabulary, columns: Sequence[str]) -> Roles:
    """The roles that `--columns` assigns. One assigned to no column maps to an empty name."""
    known = {key_of(role): role for role in ("time", "date", *vocabulary)}
    known |= {name: role for name, role in _ALSO_CALLED.items() if role in vocabulary}
    known |= dict.fromkeys(("timestamp", "datetime"), "time")
    roles: Roles = {}
    items = listed_columns(options)
    for position, item in enumerate(items, 1):
        role, equals, name = (part.strip() for part in item.partition("="))
        if key_of(role) not in known and key_of(name) in known:
            role, name = name, role
        if not equals and role.lower() in _IGNORED:
            continue
        if key_of(role) not in known:
            raise TickmoodError(
                f'--columns names the role "{role}"; the roles are '
                f"{', '.join(dict.fromkeys(known.values()))}, and - for a column to leave out."
            )
        roles[known[key_of(role)]] = _column(name if equals else str(position), columns)
    if items and not any("=" in item for item in items):
        return dict.fromkeys(vocabulary, "") | roles
    return roles


def _column(name: str, columns: Sequence[str]) -> str:
    if name in _IGNORED[:2] or name in columns:
        return name if name in columns else ""
    if found := [column for column in columns if key_of(column) == key_of(name)]:
        return found[0]
    if name.isdecimal() and 1 <= int(name) <= len(columns):
        return columns[int(name) - 1]
    close = difflib.get_close_matches(name, columns, 1)
    advice = f'did you mean "{close[0]}"?' if close else f"the file has {some(columns)}."
    raise TickmoodError(f'--columns names the column "{name}", which is not there; {advice}')


def some(names: Sequence[str], limit: int = 12) -> str:
    shown = ", ".join(name[:40] for name in names[:limit])
    return shown + (f" and {len(names) - limit} more" if len(names) > limit else "")
