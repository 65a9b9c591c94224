"""Remove a model's reasoning from its reply, so that no draft query in it is run."""

import re

_NAME = (
    r"(?:\w{1,12}[:_-]|ant)?(?:think(?:ing)?|thoughts?|reason(?:ing)?|reflection|analysis|rationale"
    r"|scratch_?pad|monologue|plan(?:ning)?|draft|cot|chain[_-]of[_-]thought)(?:[_-]process)?"
)
_DELIMITER = re.compile(
    r"(?<!\w)'[^'\n]{0,200}'(?!\w)"  # A tag inside a string literal is data.
    rf"|[<◁]\|?(?:(?:begin|start)_(?:of_)?)?(?!end_)(?P<open>{_NAME})"
    rf"(?: \w+=[^<>]{{0,200}})?\|?[>▷]"
    rf"|[<◁\[]\|?(?:/|end_(?:of_)?)(?P<close>{_NAME})\s*\|?[>▷\]]"
    rf"|\[(?P<bracket>{_NAME})\]",
    re.I,
)
# Formats whose delimiters are not a pair of tags: the opening and the closing pattern.
_SECTIONS = (
    # Harmony, with and without its special tokens.
    (r"<\|channel\|>(?:analysis|commentary)", r"<\|channel\|>final.{0,60}?<\|message\|>"),
    (r"\A\s*(?:assistant)?(?-i:analysis(?=[A-Z]))", r"assistantfinal"),
    (r"<\|channel>thought", r"<channel\|>"),
    (r"<unused94>", r"<unused95>"),
    (r"\A\s*Here are my reasoning steps:", r"\[BEGIN FINAL RESPONSE\]"),
    (r"\A\s*Here is my thought process:", r"Here is my response:"),
    (r"\A\s*Thinking\.\.\.\n(?=.*done thinking)", r"\.\.\.done thinking\."),
    (r"\A\s*#+ Thinking\n(?=.*^#+ Final)", r"^#+ Final (?:Response|Answer)"),
)
_BLOCKS = (
    rf"<details(?:[^<>]{{0,80}}reasoning|>\s*<summary>\W*{_NAME}).*?(?:</details>|\Z)"
    # A fence such as ```thinking, which may have fenced drafts inside.
    rf"|^(`{{3,}}){_NAME}[ \t]*\n(?>^```\w+\n.*?(?:^```$|\Z)|.)*?(?:^\1$|\Z)"
)
_FLAGS = re.I | re.S | re.M


def remove_reasoning(reply: str) -> str:
    """Return the text outside all reasoning sections.

    An unclosed section runs to the end of the reply, and an unopened one from its start.

    >>> remove_reasoning("SELECT 1</think>SELECT 2 [THINK]SELECT 3[/THINK]<thought>SELECT 4")
    'SELECT 2'
    """
    for opening, closing in _SECTIONS:
        reply = re.split(closing, reply, flags=_FLAGS)[-1]
        reply = re.split(opening, reply, maxsplit=1, flags=_FLAGS)[0]
    return _remove_tagged_sections(re.sub(_BLOCKS, "", reply, flags=_FLAGS).strip()).strip()


def _remove_tagged_sections(reply: str) -> str:
    segments: list[str] = []
    open_tags: list[str] = []
    position = 0
    tags = [(m, m[m.lastgroup].lower()) for m in _DELIMITER.finditer(reply) if m.lastgroup]
    closed_names = {name for match, name in tags if match["close"]}
    for match, name in tags:
        # [analysis] is also a quoted name in SQLite.
        if match["bracket"] and not (
            match[0] == "[THINK]" or name in closed_names or match.start() == 0
        ):
            continue
        if not match["close"]:
            if not open_tags:
                segments.append(reply[position : match.start()])
            if name not in open_tags:
                open_tags.append(name)
        elif open_tags:
            del open_tags[open_tags.index(name) if name in open_tags else -1 :]
        else:
            segments.clear()
        position = match.end()
    return "\n".join(segments if open_tags else [*segments, reply[position:]])
