"""Detect a reply that declines to answer and only mentions a query."""

import re

_NOT = r"(?:\bnot|n't|\bcannot|\bnever)"
_SOURCE = r"(?:databases?|schema|tables?|data ?set|data)"
_DATA = r"(?:data|information|info|tables?|columns?|fields?|details)"

_REFUSAL = (
    r"(?:\bcan ?not|can't|could ?n[o']t|\bunable to|(?:\bnot|n't) (?:be )?(?:able|possible) to"
    r"|\bimpossible to|\bno way (?:to|of))(?: \w+){0,2}? (?:answer|determin|tell|comput|calculat"
    r"|deriv|provid|help|know|say|writ|generat|find|identif|retriev|quer|do\b|done\b)"
    r"|\bunanswerable|\bout(?:side)?(?: of)?(?: the)? scope"
    rf"|(?:\bnot|n't) (?:\w+ )?answer|(?:\binsufficient|\bnot enough) {_DATA}"
    rf"|{_NOT} what you (?:ask|want)"
    r"|无法|できません|no (?:puedo|se puede|es posible)|ne peux pas|nicht (?:möglich|beantwort)"
    r"|não (?:é possível|posso)|невозможно|не могу"
)
_MISSING_DATA = (
    rf"\b{_SOURCE}\b[^.\n]{{0,30}}?(?:\black|\b(?:has|have|holds?|contains?|stores?|records?) no"
    rf"|{_NOT} (?:\w+ ){{0,3}}?(?:have|hold|contain|includ|stor|track|record|cover|captur|provid))"
    rf"|\b(?:no|lacks?|missing|(?:n't|not) (?:\w+ )?any) (?:[^\s.]+ ){{0,3}}?{_DATA}\b"
    rf"|{_NOT} (?:\w+ )?(?:stored|tracked|recorded|available|present|captured|model+ed|exist)\b"
    rf"|\b{_DATA} (?:is|are) (?:unavailable|missing|absent)"
    r"|(?:n't|\b(?:not?|nothing|none|missing|absent)) (?:\w+ ){0,4}?(?:in|from|of) "
    rf"(?:th\w+|your) (?:\w+ )?{_SOURCE}\b"
    rf"|\bI (?:\w+ ?)?{_NOT} (?:see|find|have)|\bunfortunately|\bI'm afraid"
    r"|(?:没有|不包含|缺少).{0,15}(?:数据|信息|字段|表)"
    r"|no (?:hay|contienen?|tienen?) (?:datos|informaci)|ne contien\w+ (?:pas|aucun)"
    r"|keine [\w-]{0,30}(?:daten|informationen|tabelle|spalte)|нет данных"
)
_NEGATION = (
    rf"{_NOT}\b|\b(?:no(?! problem)|nothing|none|lack\w*|missing|unable|unavailable"
    r"|nicht|kein\w*|pas|aucun\w*|não|нет|не)\b|没有|不|ません"
)
# The query is offered as something other than the answer.
_SUBSTITUTE = (
    r"\b(?:closest|nearest|hypothetical\w*|at best|(?:all|best) I can|can only"
    r"|only (?:show|give|tell)|would (?:be|look|need|use|work)|you (?:could|might)"
    r"|if (?:you|we|there|it|such|an?|the|they|that)\b[^.\n]{0,60}?\b(?:had|were|existed|add\w*)"
    r"|but (?:that|this|it)(?:'s| is) ?n)"
)
# The reply states a limitation but still answers.
_WORKAROUND = (
    r"\b(?:so|therefore|instead),? (?:I|we|let|use|the query|this query|it is|it's)\b"
    r"(?!(?:'m| am| are| is)? (?:can ?not|can't|unable|not|don't|do not|have no))"
    r"|\b(?:correct(?:ed)?|fixed|right|revised|updated|previous) (?:query|sql|version|column|name)"
    r"|\b(?:can|will|'ll) (?:be )?(?:deriv|comput|calculat|infer|obtain)"
    r"|\b(?:is|it's|are) (?:called|named|stored in)\b|\bshould be\b|\bI(?:'ll| will)? used?\b"
    r"|\b(?:we|I|to|by|must|can) join|\bthe error\b"
)
# Code, the stated assumption, and clauses that describe a filter: "customers who have no orders".
_IGNORED = (
    r"(?s:```.*?(?:```|\Z))|`(?:select|with)\s[^`]*`|--\s*Assum\w+:.*"
    r"|(?<=\w)(?<!but)(?<!and) (?:who|whose|where|with (?:no|missing)"
    r"|(?:that|which) (?:are|is|have|has|had|do|does|did|were|was|never|lack|can)(?:n't|not)?)\b"
    r"[^,.:;\n]*|\bif you (?:can't|cannot|do not|don't)[^,.:;\n]*"
)


def is_decline(before: str, after: str, *, is_inline: bool) -> bool:
    """Return whether the text `before` and `after` a query says that it is not the answer.

    `is_inline` means that the query is inside a sentence, where weaker evidence is enough.

    >>> is_decline("The tables lack refunds. Try ", " for sales.", is_inline=True)
    True
    >>> is_decline("There is no age column, so I use the birth date:", "", is_inline=False)
    False
    """
    before, after = (_get_prose(text) for text in (before, after))
    if not (prose := f"{before} {after}".strip()):
        return False
    is_substitute = _contains(_SUBSTITUTE, prose)
    if _contains(_REFUSAL, prose) or _contains(_MISSING_DATA, prose if is_inline else before):
        return is_substitute or not _contains(_WORKAROUND, prose)
    if is_inline:
        # A negation in a later sentence usually describes the query: "It does not count NULLs."
        sentence_end = re.split(r"[.!\n](?:\s|\Z)", after, maxsplit=1)[0]
        if _contains(_NEGATION, prose if is_substitute else f"{before} {sentence_end}"):
            return is_substitute or not _contains(_WORKAROUND, prose)
    if _contains(_MISSING_DATA, after) and _contains(r"hypothetical|\bexisted|would need", after):
        return True
    return _contains(_SUBSTITUTE, before) and _contains(_NEGATION, before)


def _get_prose(text: str) -> str:
    return re.sub(r"[`*]", "", re.sub(_IGNORED, " ", text, flags=re.I)).replace("\u2019", "'")


def _contains(pattern: str, text: str) -> bool:
    return re.search(pattern, text, re.I) is not None
