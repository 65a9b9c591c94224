"""From a question to an answer. `stages.py` has the whole flow."""

from dail_sql.pipeline.answer import Answer, Attempt
from dail_sql.pipeline.conversation import Conversation
from dail_sql.pipeline.dail import Dail
from dail_sql.pipeline.recipe import PRESETS, Recipe
from dail_sql.prompts.history import Turn
from dail_sql.prompts.prompt import Prompt

__all__ = ["PRESETS", "Answer", "Attempt", "Conversation", "Dail", "Prompt", "Recipe", "Turn"]
