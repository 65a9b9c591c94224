"""Parse a server's URL. No error message quotes it, since it may contain a password."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, unquote

from dail_sql.errors import InputError

_QUERY = re.compile(r"\?(?=[\w-]+=|$)")
_HOST = re.compile(r"(?:\[(?P<v6>[\w:.%]+)\]|(?P<name>[^:\[\]?]*))(?::(?P<port>[0-9]{0,5}))?")
_PASSWORD = re.compile(r":.*@|\b(password|pwd)\s*=", re.I)


@dataclass(frozen=True)
class ConnectionUrl:
    user: str
    password: str = field(repr=False)
    hosts: tuple[tuple[str, str], ...]
    """Pairs of host and port. Either may be empty."""
    database: str
    options: Mapping[str, str] = field(repr=False)

    def redact_password(self, message: str) -> str:
        if not self.password:
            return message
        return re.sub(rf"(?<!\w){re.escape(self.password)}(?!\w)", "***", message)


def parse_url(text: str) -> ConnectionUrl:
    """Parse the text after `://`. Unlike in urllib, a password may contain `#`, `/` or `@`."""
    address, query = [*_QUERY.split(text, maxsplit=1), ""][:2]
    login, _, address = address.rpartition("@")
    user, _, password = login.partition(":")
    servers, _, database = address.partition("/")
    options = dict(parse_qsl(query))
    hosts = []
    for server in servers.split(","):
        host = _HOST.fullmatch(server)
        if host is None or int(host["port"] or 0) > 65_535 or "\0" in unquote(text):
            raise build_url_error()
        hosts.append((unquote(host["v6"] or host["name"]), host["port"] or ""))
    return ConnectionUrl(
        options.pop("user", unquote(user)),
        options.pop("password", unquote(password)),
        tuple(hosts),
        unquote(database),
        options,
    )


def may_hold_password(location: str) -> bool:
    return bool(_PASSWORD.search(location))


def build_url_error() -> InputError:
    return InputError(
        "Can't read the database's URL. Write it as postgresql://user:password@host:port/name "
        "or mysql://..., with any ? or % in the password as %3F or %25."
    )
