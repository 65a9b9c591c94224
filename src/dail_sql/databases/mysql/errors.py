"""Classify MySQL's and MariaDB's error codes, and describe errors without quoting stored values."""

from collections.abc import Iterable

from dail_sql.databases.base import Row
from dail_sql.errors import QueryFailed, QueryRefused

TIMED_OUT = {1969, 3024}
CANCELLED = 1317
READ_ONLY = {1290, 1792}
CONNECTION_LOST = {0, 1053, 1927, 4031, *range(2000, 3000)}
TRANSIENT = {1205, 1213, 1412, 1615}
"""Lock wait timeout, deadlock, and concurrent DDL."""
SERVER_FAULTS = {1021, 1030, 1034, 1037, 1040, 1041, 1047, 1194, 1195, 1203, 1226}
"""Exhausted resources, corrupt tables, and a cluster node that is not ready."""

_ROUTINE_ACCESS_DENIED = 1370
_TRUNCATION_WARNINGS = {1260, 1301, 1931}
# These messages hold only names, numbers and the statement's own text.
_VALUE_FREE = {
    *(1038, 1051, 1052, 1054, 1055, 1056, 1060, 1064, 1066, 1104, 1109, 1111, 1114, 1140, 1142),
    *(1143, 1146, 1149, 1172, 1191, 1210, 1221, 1222, 1235, 1241, 1242, 1247, 1248, 1250, 1267),
    *(1271, 1301, 1305, 1318, 1356, 1365, 1370, 1436, 1463, 1582, 1583, 1584, 1630, 3020, 3029),
    *(3065, 3143, 3146, 3149, 3513, 3514, 3593, 3636, 3665, 3666, 3669, 3966, 3967, 3998),
    *range(3684, 3701),  # Regular expressions.
}
# These messages may quote a stored value, so the model gets the description instead.
_DESCRIPTIONS = {
    code: description
    for description, codes in {
        "a function rejected its argument": (1105, 1411, 1772),
        "invalid regular expression": (1139,),
        "a value is out of range for its type": (1264, 1441, 1690, 3155),
        "a value is not valid for the type that it is compared with or converted to": (
            *(1265, 1292, 1366, 1525, 3156),
        ),
        "a string is not valid in the target character set": (1300, 1977, 3854),
        "a value is too long for its column; in a recursive CTE, CAST the first SELECT's column "
        "to a wider type": (1406,),
        "duplicate key in a temporary table": (1022, 1062),
        "unknown time zone": (1298,),
        "a stored function raised an error": (1643, 1644),
        "a value is not valid JSON": (3140, 3141, 3144),
        "invalid geometry, SRID or coordinates": (1416, 3033, 3037, 3548, 3616, 3617),
        "a value is not a valid vector": (6138,),
    }.items()
    for code in codes
}
_CLASSIFIED = {CANCELLED}.union(
    TIMED_OUT, READ_ONLY, CONNECTION_LOST, TRANSIENT, SERVER_FAULTS, _VALUE_FREE, _DESCRIPTIONS
)


def split_error(error: Exception) -> tuple[int, str]:
    """Return the code and the message. The code is 0 for a client-side error."""
    code, message = [*error.args, "", ""][:2]
    return code if isinstance(code, int) else 0, message


def is_unclassified(error: Exception) -> bool:
    return split_error(error)[0] not in _CLASSIFIED


def build_query_error(error: Exception, *, is_static: bool) -> QueryFailed:
    """`is_static`: the error occurs before any row is read, so its message is shareable."""
    code, message = split_error(error)
    if code == _ROUTINE_ACCESS_DENIED:
        return QueryFailed(f"{message}. The function does not exist, or may not be executed.")
    if is_static or code in _VALUE_FREE:
        return QueryFailed(message)
    description = _DESCRIPTIONS.get(code, "an expression failed on a stored value")
    return QueryFailed(message, f"{description} (MySQL error {code})")


def check_warnings(warnings: Iterable[Row]) -> None:
    """Refuse a result that the server truncated, or replaced by NULL, with only a warning."""
    for _, code, message in warnings:
        if code in _TRUNCATION_WARNINGS:
            raise QueryRefused(f"The result exceeds a limit of the server: {message}")
