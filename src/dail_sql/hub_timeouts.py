"""Keep the Hugging Face client's timeouts within the range that the system accepts."""

lazy from huggingface_hub import constants

_MAX_TIMEOUT = 2_000_000  # Seconds. poll() takes a 32-bit count of milliseconds.


def clamp_hub_timeouts() -> None:
    """Call before a download: the environment sets these, and overrides any timeout argument."""
    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, _MAX_TIMEOUT)
    constants.HF_HUB_DOWNLOAD_TIMEOUT = min(constants.HF_HUB_DOWNLOAD_TIMEOUT, _MAX_TIMEOUT)
