"""Translate a MySQL URL's options to PyMySQL's connection settings."""

import configparser
import ssl
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from dail_sql.databases.pooled import CONNECT_TIMEOUT
from dail_sql.databases.urls import ConnectionUrl
from dail_sql.errors import InputError

_TEXT_OPTIONS = {"host", "unix_socket", "read_default_file"}
_IGNORED_OPTIONS = {"charset", "collation", "use_unicode", "autocommit", "binary_prefix"}
_CA_PATHS = {"ssl_ca", "ssl_capath"}
_TLS_PATHS = {*_CA_PATHS, "ssl_cert", "ssl_key"}
_TLS_SWITCHES = {"ssl_disabled", "ssl_verify_cert", "ssl_verify_identity"}
_TLS_MODES = {"disabled", "preferred", "required", "verify_ca", "verify_identity"}
_TLS_MODE_ALIASES = {
    **dict.fromkeys(("true", "1", "on"), "required"),
    **dict.fromkeys(("false", "0", "off"), "disabled"),
}
_ALIASES = {
    "socket": "unix_socket",
    "ssl_verify_server_cert": "ssl_verify_identity",
    **dict.fromkeys(("sslmode", "ssl", "usessl"), "ssl_mode"),
}


def build_settings(url: ConnectionUrl) -> dict[str, Any]:
    """Only options known to be safe are passed on: `local_infile` or `init_command` are not."""
    (host, port), *others = url.hosts
    if others:
        raise InputError(f"A MySQL URL must have one host, got {len(url.hosts)}.")
    settings: dict[str, Any] = {
        "host": host or None,
        "port": int(port or 0),
        "user": url.user or None,
        "password": url.password.encode(errors="replace"),  # The driver would use Latin-1.
        "database": url.database or None,
        "charset": "utf8mb4",
        "autocommit": True,
        "connect_timeout": CONNECT_TIMEOUT,
    }
    tls_options = {}
    for option, value in url.options.items():
        name = _normalize_name(option)
        if name in _TEXT_OPTIONS:
            settings[name] = value
        elif name in _TLS_PATHS | _TLS_SWITCHES | {"ssl_mode"}:
            tls_options[name] = value
        elif name in ("port", "connect_timeout") and value.isdecimal():
            settings[name] = int(value)
        elif name not in _IGNORED_OPTIONS:
            raise InputError(f"The URL option {option} is unsupported or has an invalid value.")
    path = settings.get("read_default_file")
    if path and _select_tls_mode(tls_options) != "disabled":
        file_options = _read_option_file(path)
        names = file_options.keys() | tls_options.keys()
        if file_options.keys() & _CA_PATHS and not names & {"ssl_mode", *_TLS_SWITCHES}:
            file_options["ssl_mode"] = "verify_identity"  # The driver's default for such a file.
        tls_options = file_options | tls_options
    mode = _select_tls_mode(tls_options)
    if mode == "disabled":
        settings["ssl_disabled"] = True
    elif mode != "preferred":
        settings["ssl"] = _create_tls_context(mode, tls_options)
    return settings


def _normalize_name(option: str) -> str:
    name = option.lower().replace("-", "_")
    return _ALIASES.get(name, name)


def _read_option_file(path: str) -> dict[str, str]:
    """Return the `[client]` options. The driver reads the file too, but ignores `ssl-mode`."""
    parser = configparser.RawConfigParser(allow_no_value=True)
    try:
        parser.read(Path(path).expanduser())
    except configparser.Error, UnicodeError:  # The parser's message may quote a password.
        raise InputError(f"read_default_file {path!r} is not a valid option file.") from None
    items = parser.items("client") if parser.has_section("client") else []
    # A bare switch, such as `ssl`, has no value.
    return {_normalize_name(name): (value or "true").strip("'\"") for name, value in items}


def _select_tls_mode(options: Mapping[str, str]) -> str:
    """Return the strictest mode that any option asks for. A CA implies `verify_ca`."""
    mode = options.get("ssl_mode", "preferred").lower()
    mode = _TLS_MODE_ALIASES.get(mode, mode)
    if mode not in _TLS_MODES:
        choices = ", ".join(sorted(_TLS_MODES)).upper()
        raise InputError(f"ssl-mode must be one of {choices}, got {options['ssl_mode']!r}.")
    switches = {
        name: options[name].lower() not in ("false", "0", "no", "off")
        for name in _TLS_SWITCHES & options.keys()
    }
    is_disabled = mode == "disabled" or switches.get("ssl_disabled")
    if switches.get("ssl_verify_identity"):
        mode = "verify_identity"
    elif switches.get("ssl_verify_cert") and mode != "verify_identity":
        mode = "verify_ca"
    if mode.startswith("verify"):
        if is_disabled:
            raise InputError("The options both disable TLS and ask to verify the certificate.")
        return mode
    if is_disabled:
        return "disabled"
    if options.keys() & _CA_PATHS and switches.get("ssl_verify_cert", True):
        return "verify_ca"
    return "required" if options.keys() & _TLS_PATHS else mode


def _create_tls_context(mode: str, options: Mapping[str, str]) -> ssl.SSLContext:
    """The driver's own context skips the host name check when it has no `ssl_ca`."""
    paths = {name: str(Path(options[name]).expanduser()) for name in _TLS_PATHS & options.keys()}
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = mode == "verify_identity"
    try:
        if mode == "required":
            context.verify_mode = ssl.CERT_NONE
        elif paths.keys() & _CA_PATHS:
            context.load_verify_locations(paths.get("ssl_ca"), paths.get("ssl_capath"))
        else:
            context.load_default_certs()
        if "ssl_cert" in paths:
            password = options.get("ssl_password", "")
            context.load_cert_chain(paths["ssl_cert"], paths.get("ssl_key"), password)
        if "ssl_cipher" in options:
            context.set_ciphers(options["ssl_cipher"])
    except OSError as error:
        files = ", ".join(f"{name}={path!r}" for name, path in sorted(paths.items()))
        raise InputError(f"Can't load the TLS files ({files}): {error.strerror}.") from None
    return context
