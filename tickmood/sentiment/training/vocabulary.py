"""Tokenizers made for the training text."""

from collections import Counter
from collections.abc import Iterable

from tokenizers import Regex, Tokenizer, models, normalizers, pre_tokenizers

from tickmood.sentiment.cleaning import ASSET, TARGET
from tickmood.sentiment.tokens import PAD, UNKNOWN

_SPECIAL = (PAD, UNKNOWN, TARGET, ASSET.lower())
_LETTERS = "abcdefghijklmnopqrstuvwxyz"


def finance_tokenizer(texts: Iterable[str], known_words: Iterable[str], size: int) -> Tokenizer:
    """WordPiece over whole words, so that a tweet is half as many tokens as it is for BERT.

    The commonest words of `texts` come first. `known_words`, which have pretrained vectors, fill
    the rest, and common endings spell out any other word.
    """
    tokenizer = Tokenizer(models.WordPiece({UNKNOWN: 0}, unk_token=UNKNOWN))
    tokenizer.normalizer = normalizers.Sequence(
        [
            normalizers.BertNormalizer(strip_accents=True, lowercase=True),
            # A number is one token, its first digit and its size: 8,345.12 becomes 8000.
            normalizers.Replace(Regex(r"(?<=\d)(\.\d+|,(?=\d{3}))"), ""),
            normalizers.Replace(Regex(r"(?<=\d)\d"), "0"),
        ]
    )
    tokenizer.pre_tokenizer = pre_tokenizers.Split(
        Regex(r"\p{L}+|\d+|\.{2,}|\S"), "removed", invert=True
    )
    counts = _counts(tokenizer, texts)
    endings = Counter("##" + w[-n:] for w in counts if w.isalpha() for n in (2, 3, 4) if n < len(w))
    tokens = [*_SPECIAL, *_LETTERS, *("##" + letter for letter in _LETTERS)]
    tokens += _commonest(endings, size // 25, 2)
    tokens += _commonest(counts, size * 3 // 5, 2)
    tokens += [word for word in known_words if word.isascii() and word.isalpha() and word.islower()]
    tokenizer.model = models.WordPiece(
        _numbered(tokens, size), unk_token=UNKNOWN, max_input_chars_per_word=30
    )
    return tokenizer


def basic_english_tokenizer(
    texts: Iterable[str], known_words: Iterable[str], size: int, stop_words: Iterable[str] = ()
) -> Tokenizer:
    """One token for each word, split as torchtext's `basic_english` does."""
    steps = [normalizers.Lowercase(), normalizers.Replace('"', "")]
    steps += [normalizers.Replace(mark, f" {mark} ") for mark in "'.,()!?"]
    steps.append(normalizers.Replace(Regex("<br />|[;:]"), " "))
    if stop_words := sorted(stop_words):
        steps.append(normalizers.Replace(Regex(rf"(?<!\S)({'|'.join(stop_words)})(?!\S)"), ""))
    tokenizer = Tokenizer(models.WordLevel({UNKNOWN: 0}, UNKNOWN))
    tokenizer.normalizer = normalizers.Sequence(steps)
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    tokens = [*_SPECIAL, *_commonest(_counts(tokenizer, texts), size, 2), *known_words]
    tokenizer.model = models.WordLevel(_numbered(tokens, size), UNKNOWN)
    return tokenizer


def tokens_of(tokenizer: Tokenizer) -> list[str]:
    """The vocabulary in the order of its ids."""
    ids = tokenizer.get_vocab()
    return sorted(ids, key=ids.__getitem__)


def _counts(tokenizer: Tokenizer, texts: Iterable[str]) -> Counter[str]:
    counts: Counter[str] = Counter()
    for word, count in Counter(word for text in texts for word in text.split()).items():
        normal = tokenizer.normalizer.normalize_str(word)
        for token, _ in tokenizer.pre_tokenizer.pre_tokenize_str(normal):
            counts[token] += count
    return counts


def _commonest(counts: Counter[str], most: int, least_count: int) -> list[str]:
    return [token for token, count in counts.most_common(most) if count >= least_count]


def _numbered(tokens: list[str], size: int) -> dict[str, int]:
    return {token: number for number, token in enumerate(list(dict.fromkeys(tokens))[:size])}
