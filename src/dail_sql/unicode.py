"""Make arbitrary strings encodable."""


def replace_surrogates(text: str) -> str:
    """Replace lone surrogates with "?". JSON and argv can contain them, and UTF-8 cannot."""
    return text.encode(errors="replace").decode()
