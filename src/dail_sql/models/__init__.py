"""Models: any OpenAI-compatible endpoint, or a Hugging Face model run on this machine."""

from dail_sql.models.base import (
    Completion,
    Message,
    Model,
    ModelCapabilities,
    PromptTooLongError,
    Reply,
    Request,
    Token,
    Tool,
    ToolCall,
    Usage,
)
from dail_sql.models.registry import open_model

__all__ = [
    "Completion",
    "Message",
    "Model",
    "ModelCapabilities",
    "PromptTooLongError",
    "Reply",
    "Request",
    "Token",
    "Tool",
    "ToolCall",
    "Usage",
    "open_model",
]
