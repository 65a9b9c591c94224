"""The names, demonyms and ISO codes of countries, states, languages and currencies."""

import gettext
import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache
from importlib.metadata import version
from typing import NamedTuple

from marisa_trie import BytesTrie
lazy import pycountry
lazy from countryinfo import CountryInfo

from dail_sql.cache import cache_once, get_cache_path, read_cache, write_cache
from dail_sql.text.lemmas import look_up_lemma
from dail_sql.text.tokenizer import normalize_value
from dail_sql.unicode import replace_surrogates

_CACHE_FORMAT = "2"
_LOCALES = ("de", "es", "fr", "it", "pt", "nl", "ru", "zh_CN", "ja")
_COUNTRIES_WITH_STATE_CODES = ("US", "CA", "AU", "BR", "DE", "IN", "MX", "CH")
_QUALIFIER = re.compile(r" ?\(.*\)|^Modern ")
# Everyday names that the standards omit.
_ALIASES = {
    ("country", "US"): ["America"],
    ("country", "GB"): ["Britain"],
    ("currency", "USD"): ["dollar"],
    ("currency", "GBP"): ["pound", "British pound"],
}


class Entity(NamedTuple):
    """Names and codes are normalized with `normalize_value`."""

    kind: str
    """`country`, `language`, `currency`, `sex`, or `state` and a country code: "state US"."""
    names: list[str]
    codes: list[str]


_SEXES = [
    Entity("sex", ["female", "woman", "women", "girl"], ["f"]),
    Entity("sex", ["male", "man", "men", "boy"], ["m"]),
]


@lru_cache(maxsize=20_000)
def find_entities(key: str) -> tuple[Entity, ...]:
    """Return the entities that have the normalized name or code `key`.

    >>> sorted((entity.kind, entity.codes[0]) for entity in find_entities("french"))
    [('country', 'fr'), ('language', 'fr')]
    """
    trie = _load_trie()
    ids = trie.get(replace_surrogates(key), ())
    return tuple(Entity(*json.loads(trie[f"\t{id_.decode()}"][0])) for id_ in ids)


@cache_once
def _load_trie() -> BytesTrie:
    """Map each name and code to entity IDs, and a tab and an ID to the entity as JSON."""
    versions = map(version, ("pycountry", "countryinfo", "marisa-trie"))
    path = get_cache_path("standard_names", _CACHE_FORMAT, *versions)
    if content := read_cache(path):
        return BytesTrie().frombytes(content)
    entities = [*_list_countries(), *_list_states(), *_list_languages(), *_list_currencies()]
    entities += _SEXES
    records = [(f"\t{id_}", json.dumps(entity).encode()) for id_, entity in enumerate(entities)]
    for id_, entity in enumerate(entities):
        records += ((key, str(id_).encode()) for key in {*entity.names, *entity.codes})
    trie = BytesTrie(records)
    write_cache(path, trie.tobytes())
    return trie


def _list_countries() -> Iterator[Entity]:
    demonyms = set()
    # A territory shares its demonym with a more populous country.
    for info in sorted(CountryInfo.all().values(), key=lambda c: -(c.get("population") or 0)):
        spellings = [info["name"], info.get("nativeName") or "", *info.get("altSpellings", ())]
        if (demonym := info.get("demonym")) and demonym not in demonyms:
            demonyms.add(demonym)
            spellings += re.split("[,/]", demonym)
        names, codes = [name for name in spellings if not name.isupper()], []
        is_listed = bool(info.get("population") and info.get("ISO"))
        if country := is_listed and pycountry.countries.get(alpha_2=info["ISO"].get("alpha2", "")):
            iso_names = [country.name, getattr(country, "common_name", country.name)]
            names += [*iso_names, *_translate_names("iso3166-1", iso_names)]
            codes = [country.alpha_2, country.alpha_3, *filter(str.isupper, spellings)]
        yield _build_entity("country", names, codes)


def _list_states() -> Iterator[Entity]:
    english = gettext.translation("iso3166-2", pycountry.LOCALES_DIR, ["en"], fallback=True)
    for state in pycountry.subdivisions:
        if (country := state.country_code) in _COUNTRIES_WITH_STATE_CODES:
            names = [state.name, english.gettext(state.name)]
            yield _build_entity(f"state {country}", names, [state.code[3:], state.code])


def _list_languages() -> Iterator[Entity]:
    locales = defaultdict(list)
    for info in CountryInfo.all().values():
        for code in info.get("languages") or ():
            locales[code].append(f"{code}-{(info.get('ISO') or {}).get('alpha2')}")
    for language in pycountry.languages:
        if code := getattr(language, "alpha_2", ""):
            names = [language.name, *_translate_names("iso639-3", [language.name])]
            codes = [code, language.alpha_3, getattr(language, "bibliographic", code)]
            yield _build_entity("language", names, codes + locales[code])


def _list_currencies() -> Iterator[Entity]:
    for currency in pycountry.currencies:
        yield _build_entity("currency", [currency.name], [currency.alpha_3])


def _translate_names(domain: str, names: list[str]) -> Iterator[str]:
    """Skip a translation that is also an English word, such as "Island" for Iceland."""
    for locale in _LOCALES:
        catalog = gettext.translation(domain, pycountry.LOCALES_DIR, [locale], fallback=True)
        yield from (n for n in map(catalog.gettext, names) if not look_up_lemma(normalize_value(n)))


def _build_entity(kind: str, names: list[str], codes: list[str]) -> Entity:
    def normalize_all(texts: Iterable[str]) -> list[str]:
        return list(filter(None, dict.fromkeys(map(normalize_value, texts))))

    names = names + _ALIASES.get((kind, codes[0] if codes else ""), [])
    return Entity(kind, normalize_all(_QUALIFIER.sub("", n) for n in names), normalize_all(codes))
