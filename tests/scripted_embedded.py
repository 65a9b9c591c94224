"""An embedded model that returns scripted replies."""

from dail_sql.models import Completion, ModelCapabilities, Reply, Token, Usage


class ScriptedEmbedded:
    """A reply is a text, or a text with its log-probability. Each can branch to DISTINCT."""

    name, window, answer_tokens = "local:scripted", 8_000, 300
    capabilities = ModelCapabilities(
        prefill=True, grammar=True, log_probabilities=True, max_concurrency=1, on_device=True
    )
    count_tokens = len

    def __init__(self, *replies):
        self.replies, self.requests = list(replies), []

    def complete(self, request):
        self.requests.append(request)
        reply = self.replies.pop(0)
        text, log_probability = (reply, -1.0) if isinstance(reply, str) else reply
        token = Token(text.removeprefix("SELECT"), log_probability, ((" DISTINCT", -2.0),))
        return Completion((Reply(text, tokens=(token,)),), Usage(1))
