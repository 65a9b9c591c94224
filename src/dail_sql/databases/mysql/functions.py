"""Find calls to MySQL's loadable functions: native code that a read-only session does not stop."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence

from dail_sql.sql.lexer import LexedSql
from dail_sql.sql.stored_objects import StoredObject

CATALOG_QUERIES = (
    "SELECT CONVERT(udf_name USING utf8mb4) FROM performance_schema.user_defined_functions",
    "SELECT CONVERT(name USING utf8mb4) FROM mysql.func",
)
# The functions of the server and its bundled plugins. Few accounts can read those tables.
_KNOWN_FUNCTIONS = re.compile(
    r"(asynchronous_connection_failover|group_replication|keyring_key|version_tokens|mysqlbackup"
    r"|innodb_redo_log|audit_api_message|masking_dictionar(y|ies)|mysql_firewall|mroonga"
    r"|option_tracker|audit_log_(filter|encryption|read))_\w+"
    r"|innodb_set_open_files_limit|service_(get_(read|write)|release)_locks|load_rewrite_rules"
    r"|(read|set)_firewall_\w+|gen_dictionary_(load|drop)|audit_log_(read|rotate)"
    r"|spider_((bg_)?direct_sql|ping_table|copy_tables|flush_table_mon_cache)"
)
# Pure functions that are packaged as loadable ones: MD5 and SHA1 are a component since MySQL 9.6.
_PURE_FUNCTIONS = re.compile(
    r"md5|sha1?|fnv1?a?_64|murmur_hash|mask_(inner|outer|pan|pan_relaxed|ssn|iban|uuid)"
)


def find_loadable_functions(
    list_registered: Callable[[], Iterable[str]], fragments: Sequence[LexedSql]
) -> list[StoredObject]:
    calls = {_fold_name(name) for lexed in fragments for name in lexed.calls}
    if not calls:
        return []
    registered = set(map(_fold_name, list_registered()))
    return [
        StoredObject("function", name, "", is_opaque=True)
        for name in sorted(calls)
        if (name in registered or _KNOWN_FUNCTIONS.fullmatch(name))
        and not _PURE_FUNCTIONS.fullmatch(name)
    ]


def _fold_name(name: str) -> str:
    """The server looks these functions up under utf8_general_ci, which ignores accents."""
    decomposed = unicodedata.normalize("NFD", name.replace("ß", "s").upper())
    return "".join(c for c in decomposed if not unicodedata.combining(c)).lower()
