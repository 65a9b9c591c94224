"""List prices and context windows, from the offline tables of genai-prices."""

import re
from functools import cache
from ipaddress import ip_address
from urllib.parse import urlsplit

lazy from genai_prices import Usage, calc_price
lazy from genai_prices.types import PriceCalculation

# These have no public weights, so a private host that serves one is a proxy for the paid API.
_API_ONLY_MODEL = re.compile(
    r"(?:chat)?gpt-[3-9]|o\d|text-davinci|claude-|gemini-|grok-[3-9]"
    r"|deepseek-(?:chat|reasoner)$|qwen[\d.]*-(?:max|plus|turbo|flash)"
)
_PRIVATE_DOMAINS = (".localhost", ".local", ".internal", ".lan", ".home.arpa")


def get_context_window(model_name: str, base_url: str | None = None) -> int | None:
    listing = _find_listing(model_name, base_url)
    return listing.model.context_window if listing else None


def estimate_cost(
    model_name: str,
    prompt_tokens: int,
    completion_tokens: int,
    cached_tokens: int = 0,
    base_url: str | None = None,
    cache_write_tokens: int = 0,
) -> float | None:
    """Return US dollars, or None if unlisted. `prompt_tokens` includes both cache counts."""
    listing = _find_listing(model_name, base_url)
    if listing is None:
        return None
    usage = Usage(
        input_tokens=prompt_tokens,
        output_tokens=completion_tokens,
        cache_read_tokens=cached_tokens,
        cache_write_tokens=cache_write_tokens,
    )
    return float(listing.model.calc_price(usage, listing.provider).total_price)


@cache
def _find_listing(model_name: str, base_url: str | None) -> PriceCalculation | None:
    vendor, _, bare_name = model_name.rpartition("/")
    if base_url and _is_private_host(base_url) and not _API_ONLY_MODEL.match(bare_name.lower()):
        return None  # Self-hosted: neither the API's price nor its context window applies.
    # Try the host's price, the vendor's (for a proxy), then OpenAI's retired models, which the
    # tables list but do not match by name.
    for name, url, provider in (
        (model_name, base_url, None),
        (model_name, None, None),
        (bare_name, None, vendor or "openai"),
    ):
        try:
            if provider:
                return calc_price(Usage(), name, provider_id=provider)
            return calc_price(Usage(), name, provider_api_url=url)
        except LookupError:
            continue
    return None


def _is_private_host(base_url: str) -> bool:
    host = urlsplit(base_url).hostname or ""
    try:
        return not ip_address(host).is_global
    except ValueError:
        return "." not in host or host.endswith(_PRIVATE_DOMAINS)
