"""Find the views, functions, operators, casts, domains and policies that a query may execute."""

from collections.abc import Iterable, Sequence, Set
from functools import lru_cache

from dail_sql.databases.lineage import FetchRows
from dail_sql.sql.dialects.postgres import HARMLESS_FUNCTIONS
from dail_sql.sql.guard import is_unsafe_function
from dail_sql.sql.lexer import LexedSql
from dail_sql.sql.stored_objects import StoredObject

_MAX_NAME_BYTES = 63
_MAX_CACHED_LOOKUPS = 256
# Objects that initdb created have an oid below 16384.
_NAMES = """
SELECT ARRAY(
    SELECT relname::text FROM pg_class WHERE oid >= 16384
      AND (relkind IN ('v', 'm') OR oid IN (SELECT polrelid FROM pg_policy))
    UNION SELECT typname::text FROM pg_type WHERE typtype = 'd'
    UNION SELECT unnest(ARRAY[typname::text, format_type(t.oid, NULL)])
    FROM pg_cast c JOIN pg_type t ON t.oid = casttarget WHERE c.oid >= 16384),
  ARRAY(SELECT DISTINCT proname::text FROM pg_proc WHERE oid >= 16384),
  ARRAY(SELECT DISTINCT proname::text FROM pg_proc WHERE oid < 16384 AND provolatile = 'v'),
  ARRAY(SELECT DISTINCT oprname::text FROM pg_operator WHERE oid >= 16384)"""
_DEFINITIONS = """
SELECT 'function', p.proname::text, CASE
  WHEN p.oid < 16384 THEN ''
  WHEN p.prokind = 'a' THEN (SELECT concat_ws('() ', aggtransfn, aggfinalfn, '')
    FROM pg_aggregate WHERE aggfnoid = p.oid)
  WHEN l.lanname = 'internal' THEN p.prosrc || '()'
  WHEN p.prosrc = '' THEN regexp_replace(pg_get_functiondef(p.oid), '^CREATE[^(]*', '')
  ELSE concat_ws(' ', p.prosrc, E'\\n;', pg_get_expr(p.proargdefaults, 0)) END,
  p.oid < 16384, p.provolatile = 'v', l.lanname::text
FROM pg_proc p JOIN pg_language l ON l.oid = p.prolang
WHERE p.proname = ANY(%(calls)s::name[])
  OR p.proname = ANY(%(members)s::name[]) AND p.pronargs > 0 AND p.pronargs - p.pronargdefaults < 2
UNION ALL SELECT *, NULL, NULL, NULL FROM (
SELECT CASE relkind WHEN 'v' THEN 'view' ELSE 'materialized view' END, relname::text,
  pg_get_viewdef(oid)
FROM pg_class WHERE relname = ANY(%(names)s::name[]) AND relkind IN ('v', 'm')
  AND oid::bigint >= 16384 -- The cast keeps the planner on the index of names.
UNION ALL SELECT 'row policy of', relname, pg_get_expr(polqual, polrelid)
FROM pg_policy JOIN pg_class c ON c.oid = polrelid
WHERE relname = ANY(%(names)s::name[]) AND polcmd IN ('r', '*')
UNION ALL SELECT 'operator', oprname, oprcode::text || '()'
FROM pg_operator WHERE oid >= 16384 AND oprname = ANY(%(operators)s::name[])
UNION ALL SELECT 'cast to', typname, castfunc::regproc::text || '()'
FROM pg_cast c JOIN pg_type t ON t.oid = casttarget
WHERE c.oid >= 16384 AND castfunc <> 0
  AND (typname = ANY(%(names)s::name[]) OR format_type(t.oid, NULL) = ANY(%(names)s::text[]))
UNION ALL SELECT 'domain', typname, pg_get_constraintdef(c.oid)
FROM pg_constraint c JOIN pg_type t ON t.oid = contypid
WHERE contypid > 0 AND typname = ANY(%(names)s::name[])
) AS other_objects"""


class StoredObjectIndex:
    """Valid for one version of the catalog. A definition is read when a query first names it."""

    def __init__(self, fetch: FetchRows) -> None:
        self._fetch = fetch
        names, functions, volatile, self._operators = fetch(_NAMES)[0]
        self._names = set(names)
        self._functions = {
            *functions,
            *(n for n in volatile if not HARMLESS_FUNCTIONS.fullmatch(n)),
        }
        self._read_cached = lru_cache(_MAX_CACHED_LOOKUPS)(self._read_definitions)

    def find_objects(self, fragments: Sequence[LexedSql]) -> list[StoredObject]:
        cased_names = [name for lexed in fragments for name in lexed.case_preserved_names]

        def select_names(groups: Iterable[Set[str]], *, are_functions: bool) -> frozenset[str]:
            names = {name for group in groups for name in group}
            names |= {name for name in cased_names if name.lower() in names}
            known = self._functions if are_functions else self._names
            return frozenset(
                name
                for name in names
                if name in known
                or (are_functions and is_unsafe_function(name, "postgres"))
                or _may_be_truncated(name)
            )

        symbols = " ".join(lexed.symbols for lexed in fragments).replace("!=", "<>")
        candidates = (
            select_names((lexed.names for lexed in fragments), are_functions=False),
            select_names((lexed.calls for lexed in fragments), are_functions=True),
            # x.f means f(x).
            select_names((lexed.members for lexed in fragments), are_functions=True),
            frozenset(operator for operator in self._operators if operator in symbols),
        )
        return list(self._read_cached(*candidates)) if any(candidates) else []

    def _read_definitions(
        self, names: Set[str], calls: Set[str], members: Set[str], operators: Set[str]
    ) -> list[StoredObject]:
        parameters = {"names": names, "calls": calls, "members": members, "operators": operators}
        rows = self._fetch(_DEFINITIONS, {key: sorted(group) for key, group in parameters.items()})
        objects = []
        for kind, name, body, is_built_in, is_volatile, language in rows:
            if kind != "function":
                objects.append(StoredObject(kind, name, body or ""))
                continue
            if is_built_in or language in ("c", "internal"):
                is_opaque = is_volatile and not HARMLESS_FUNCTIONS.fullmatch(name)
            else:  # Declared volatility is not enforced, so the body is checked instead.
                is_opaque = language not in ("sql", "plpgsql")
            is_opaque = is_opaque or is_unsafe_function(name, "postgres")
            if is_opaque or not (is_built_in or language == "c"):
                objects.append(StoredObject(kind, name, body or "", is_opaque))
        return objects


def _may_be_truncated(name: str) -> bool:
    """The server truncates a long name, in an encoding of up to 4 bytes a character."""
    return sum(1 if character.isascii() else 4 for character in name) > _MAX_NAME_BYTES
