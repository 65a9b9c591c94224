"""Undo the Markdown, HTML and typography that a model applies to the SQL in its reply."""

import html
import re
import unicodedata

from dail_sql.sql.dialects import get_dialect
from dail_sql.sql.parsing import get_sqlglot_dialect

_BLOCK_QUOTE = re.compile(r"(?:^[ \t]*>.*\n?)+", re.M)
_QUOTE_MARKER = re.compile(r"^[ \t]*>[ \t]?", re.M)
_QUOTED_CODE = re.compile(r"^[ \t]*>[ \t]*(?:```|[`*]*(?:select|with|from)\b)", re.M | re.I)
_BOLD_KEYWORD = re.compile(r"(?<![^\s(])\*\*([A-Z]+(?: BY| JOIN| ALL)?)\*\*(?=[\s(])")

_STRING = r"'(?:[^']|'')*+'"
_BACKSLASH_STRING = r"'(?:[^'\\]|\\.|'')*+'"
_ELEMENT = (
    r"""(?P<quoted>(?P<like>like\s+)?(?:(?<!\w)e{backslash_string}|{string})|"[^"]*+"|`[^`\n]*+`"""
    r"|(?<!\\)\[[^\[\]\n]*+\](?!\]>)|\$(?P<tag>\w*)\$.*?\$(?P=tag)\$)|--[^\n]*+|/\*.*?\*/"
    r"|(?P<end></[a-z][\w:-]*>|\]\]>|<\|\w+\|>|<end_of_turn>|<eos>)"
    r"|(?P<escape>\\[-*_<>=()\[\].+|!#]|\\(?-i:n))|(?P<entity>&(?:lt|gt|amp|nbsp);)"
    r"|\u2018(?P<single>[^\u2018\u2019'\n]*+)\u2019|\u201c(?P<double>[^\u201c\u201d\n]*+)\u201d"
    r"|(?<!\w)(?P<call>\w++)\uff08[^\uff08\uff09\s]*+\uff09"
    r"|(?P<wide>[\uff08-\uff0c\uff1b-\uff1e\u3000\u00a0]|\uff01(?=[=\uff1d]))"
)
_FULL_WIDTH = {
    code: unicodedata.normalize("NFKC", chr(code))
    for code in (0xFF01, *range(0xFF08, 0xFF0D), *range(0xFF1B, 0xFF1F), 0x3000, 0xA0)
}


def remove_block_markup(reply: str) -> str:
    """Remove the markers of block quotes that contain code, of CDATA and of bold keywords."""

    def remove_markers(block: re.Match[str]) -> str:
        return _QUOTE_MARKER.sub("", block[0]) if _QUOTED_CODE.search(block[0]) else block[0]

    reply = _BLOCK_QUOTE.sub(remove_markers, reply).replace("<![CDATA[", "")
    return _BOLD_KEYWORD.sub(r"\1", reply) if "**SELECT**" in reply else reply


def normalize_sql(text: str, dialect: str) -> str:
    r"""Unescape `text`, which starts with SQL, outside its quotes, and cut it at a closing tag.

    >>> normalize_sql(r"SELECT count(\*) FROM t WHERE a &lt; '&lt;'</answer>", "sqlite")
    "SELECT count(*) FROM t WHERE a < '&lt;'"
    """
    if text.isascii() and not re.search(r"[\\&]|<[/|e]|\]>", text):
        return text
    string = _BACKSLASH_STRING if get_dialect(dialect).lexicon.has_backslash_escapes else _STRING
    pattern = _ELEMENT.format(string=string, backslash_string=_BACKSLASH_STRING)
    elements = list(re.finditer(pattern, text, re.I | re.S))
    escapes_underscores = any(element[0] == r"\_" for element in elements)
    parts, position = [], 0
    for element in elements:
        parts.append(text[position : element.start()])
        if element["end"]:
            return "".join(parts)
        if element["quoted"] and escapes_underscores and not element["like"]:
            parts.append(element[0].replace(r"\_", "_"))
        else:
            parts.append(_normalize_element(element, dialect))
        position = element.end()
    return "".join([*parts, text[position:]])


def _normalize_element(element: re.Match[str], dialect: str) -> str:
    match element.lastgroup:
        case "escape":
            return "\n" if element[0] == r"\n" else element[0][1]
        case "entity":
            return html.unescape(element[0]).translate(_FULL_WIDTH)
        case "single":
            return f"'{element['single']}'"
        case "double":
            return f'"{element["double"]}"'
        # After any other word, full-width parentheses are part of an unquoted column name.
        case "call" if not _is_builtin(element["call"].upper(), dialect):
            return element[0]
        case "call" | "wide":
            return element[0].translate(_FULL_WIDTH)
    return element[0]


def _is_builtin(word: str, dialect: str) -> bool:
    definition = get_sqlglot_dialect(dialect)
    return word in definition.parser_class.FUNCTIONS or word in definition.tokenizer_class.KEYWORDS
