"""The link stage: everything that is known about a question before a model sees it."""

from collections.abc import Sequence
from dataclasses import dataclass

from dail_sql.errors import InputError
from dail_sql.examples.predictor.features import extract_features
from dail_sql.examples.predictor.model import Predictor, SkeletonPrediction
from dail_sql.knowledge.retrieval import MIN_CLOSE_SCORE, KnowledgeIndex, RetrievedKnowledge
from dail_sql.linking.linker import Linker, Links
from dail_sql.linking.mentions import Mentions
from dail_sql.prompts.history import Turn, get_recent_turns, join_questions


@dataclass(frozen=True)
class QuestionContext:
    links: Links
    mentions: Mentions
    """For a follow-up, this covers the earlier questions too."""
    prediction: SkeletonPrediction | None
    knowledge: RetrievedKnowledge
    history: tuple[Turn, ...]

    @property
    def linker(self) -> Linker:
        return self.mentions.linker

    @property
    def is_unrelated(self) -> bool:
        return self.mentions.is_unrelated and not self.related_sql

    @property
    def related_sql(self) -> str:
        """What the answer is likely to build on: the last query, the terms, a close example."""
        turns, terms = self.history[-1:], self.knowledge.terms
        close = (e.sql for e in self.knowledge.examples[:1] if e.score >= MIN_CLOSE_SCORE)
        return "\n".join([*(turn.sql for turn in turns), *(term.meaning for term in terms), *close])


def link_question(
    question: str,
    history: Sequence[Turn],
    index: KnowledgeIndex,
    predictor: Predictor | None,
    example_count: int,
    *,
    held_out: bool,
) -> QuestionContext:
    """Link `question` to names, values and knowledge. `held_out` hides its own saved example."""
    linker = index.linker
    if not linker.schema.tables:
        raise InputError("The database has no tables that can be read.")
    turns, links = get_recent_turns(history, linker.schema.dialect), [linker.link(question)]
    if turns:
        links.append(linker.link(join_questions(question, turns)))
    mentions = Mentions(links[-1], linker)
    prediction = predictor.predict(extract_features(mentions)) if predictor else None
    knowledge = index.retrieve(links, example_count, held_out=held_out)
    return QuestionContext(links[0], mentions, prediction, knowledge, turns)
