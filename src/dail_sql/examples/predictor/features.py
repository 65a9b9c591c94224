"""Extract the skeleton predictor's input features from a linked question."""

from collections.abc import Iterable
from itertools import combinations, groupby

from dail_sql.linking.linker import Linker, Links
from dail_sql.linking.mentions import Mentions
from dail_sql.linking.name_index import NameLink
from dail_sql.text.tokenizer import STOP_WORDS, Word, list_ngrams

_QUOTES = {'"': '"', "“": "”", "‘": "’", "「": "」"}
_SENTENCE_STARTERS = frozenset({"list", "show", "give", "find", "return", "also", "order", "sort"})
# Words whose relative order predicts the skeleton, at any distance from each other.
_CUES = frozenset(
    """how many number count total average most least each all not no never both and or than more
    less order by with which what who different distinct maximum minimum has have for of that per at
    between only , <-est> 多 少 数 总 均 最 每 各 没 不 和 或 既 又 比 序 哪 谁 超 至 ，""".split()
)
_MAX_CUES = 14


def extract_features(mentions: Mentions) -> list[str]:
    links, linker = mentions.links, mentions.linker
    roles = _assign_roles(links, linker)
    plain = [word.folded or word.text for word in links.words]
    typed = _collapse_repeats([role or word for role, word in zip(roles, plain, strict=True)])
    coarse = _collapse_repeats(
        "<name>" if role.startswith("<name") else role or _mask_superlative(word)
        for role, word in zip(roles, plain, strict=True)
    )
    tables = mentions.tables
    features = list_ngrams(["^", *plain], 2) + list_ngrams(["^", *typed], 2)
    features += list_ngrams(["^", *coarse], 3)
    features += [f"@{position * 3 // len(plain)} {word}" for position, word in enumerate(plain)]
    cues = [cue for cue in map(_mask_superlative, plain) if cue in _CUES][:_MAX_CUES]
    features += [f"{first} … {second}" for first, second in combinations(cues, 2)]
    features.append(f"#tables {min(len(tables), 4)}")
    if len(tables) > 1:
        paths = linker.joins.find_shortest_paths(tables[:1], tables[1:2], max_length=3)
        features.append(f"#apart {len(paths[0]) if paths else 'far'}")
    for role in ("<value>", "<number>", "<name table>", ",", "and"):
        features.append(f"#{role} {min(typed.count(role), 3)}")
    features.append(f"#length {min(len(coarse) // 4, 8)}")
    return list(dict.fromkeys(features))


def _assign_roles(links: Links, linker: Linker) -> list[str]:
    roles = [_classify_word(word, position, linker) for position, word in enumerate(links.words)]
    for name in links.names:
        roles[name.start : name.end] = [_classify_name(name, linker)] * (name.end - name.start)
    for value in links.values:
        roles[value.start : value.end] = ["<value>"] * (value.end - value.start)
    end_quote = None
    for position, word in enumerate(links.words):
        if end_quote or word.text in _QUOTES:
            roles[position] = "<value>"
            end_quote = None if word.text == end_quote else end_quote or _QUOTES[word.text]
    return roles


def _classify_word(word: Word, position: int, linker: Linker) -> str:
    if word.is_number:
        return "<year>" if len(word.text) == 4 and "1800" < word.text < "2100" else "<number>"
    if word.lemma in linker.names.by_word:
        return "<name part>"
    is_proper_noun = position and word.text[0].isupper() and word.folded not in STOP_WORDS
    return "<value>" if is_proper_noun and word.folded not in _SENTENCE_STARTERS else ""


def _classify_name(name: NameLink, linker: Linker) -> str:
    element = name.elements[0]
    table = linker.schema.get_table(element.table)
    column = table and table.get_column(element.column)
    return f"<name {column.kind}>" if column else "<name table>"


def _mask_superlative(word: str) -> str:
    return "<-est>" if len(word) > 5 and word.endswith("est") else word


def _collapse_repeats(tokens: Iterable[str]) -> list[str]:
    return [token for token, _ in groupby(tokens)]
