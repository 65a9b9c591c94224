"""The privacy rule: which columns and values are never sent to a model or written to the cache.

A sensitive column holds secrets, contact details, government or account numbers, free text, or
a special category of personal data, such as religion or the result of a drug test.
Names alone miss terse ones such as `k` or `hook_sig`, so values are also classified by format.
"""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import islice

_MAX_CLASSIFIED_VALUES = 200
_MIN_SENSITIVE_SHARE = 0.2
_MIN_FREE_TEXT_WORDS = 6
_MIN_SPECIAL_CATEGORY_SHARE = 0.3
_MIN_IDENTIFIER_DIGITS = 9
_MIN_NUMBER_DIGITS = 5

_WORD_BOUNDARY = re.compile(r"[\W_\d]+|(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")
_SECRET_NAME = re.compile(
    r"pass ?(w|code|phrase)|pwd|secret(?!ar)|token|credential|kennwort|contrase[nñ]a|mot de passe"
    r"|(salt|hash)$|密码|密钥|パスワード|пароль"
    r"|(api|access|licen[cs]e|private|auth|encryption|signing|session|activation|ssh|app) ?key"
    r"|\b(pass|pw|pin|otp|totp|cvv|cvc|sig|signature|hmac|cookie|jwt|bearer|senha|dsn)\b"
    r"|(access|recovery|security|verification|backup|auth|reset|door) ?(code|answer)"
    r"|\b(sec|security|challenge) ?ans\b|maiden ?name"
)
# `prior_auth` and `auth_level` hold no credential.
_AUTHORIZATION_NAME = re.compile(
    r"^((basic|proxy|http|x) )?(o?auth[nz]?|authori[sz]ation|authentication)"
    r"( (header|value|data|info))?$"
)
_PAIR_NAME = re.compile(
    r"\b(name|nm|key|k|id|label|type|field|header|attr(ibute)?|param(eter)?|setting|option|property)$"
)
_PAIR_VALUE = re.compile(r"\b(values?|val)\b|^(v|content|data|text|default)$")
_PRIVATE_NAME = re.compile(
    r"e ?mail|phone|telefon|addr|adresse|street|stra(ss|ß)e|direcci[oó]n|passport|social security"
    r"|\b(mail|eml|correo|courriel|tel|mobile|fax|msisdn|ip|ssn|sin|nino|nhs|tin|ein|cpf|dni|nif"
    r"|bsn|aadhaar|mrn|iban|pan)\b"
    r"|(tax|vat|national|government|passenger) ?(id|no|nr|num)"
    r"|(card|cc|account|acct|routing|licen[cs]e|insurance|policy) ?(no\b|nr|num)|credit ?card"
    r"|bank ?acc|邮箱|电话|手机|地址|身份证|卡号|電話|住所|телефон|адрес"
)
# These mark an identity number only if the values are numbers: `card` may also hold "Visa".
_AMBIGUOUS_NAME = re.compile(
    r"\b(card|crd|ppt|pspt|psprt|dl|lic|licen[cs]e|acct|acc|bank|phn|ph|mob|cell|policy|badge)\b"
)
_FREE_TEXT_NAME = re.compile(r"\b(notes?|comments?|remarks?|memo|message|body|bio|feedback)\b|备注")
# Unlike an e-mail's status, an HIV status is itself sensitive.
_SPECIAL_CATEGORY_NAME = re.compile(
    r"religio|ethnic|sexual|gender identity|\bhiv\b|\bsero ?stat|drug (test|screen)|toxicology"
    r"|criminal (record|history)|political (view|affiliation|opinion)|\bcaste\b|konfession|宗教"
)
_SPECIAL_CATEGORY_VALUE = re.compile(
    r"""\b(?:
    catholic|protestant|baptist|methodist|lutheran|anglican|presbyterian|evangelical|pentecostal
    |mormon|jehovah\w*|christian(?:ity)?|muslim|islam|sunni|shia|jewish|judaism|hindu(?:ism)?
    |buddhis[mt]|sikh(?:ism)?|atheist|agnostic
    |caucasian|hispanic|latin[oax]|african\ american|native\ american|pacific\ islander
    |(?:hetero|homo|bi|pan|a)sexual|gay|lesbian|queer|transgender
    |hiv|hbv|hcv|syphilis|chlamydia|gonorrho?ea|herpes
    |thc|cannabis|marijuana|cocaine|heroin|(?:meth)?amphetamines?
    |(?:uds|tox|drugs?)\ (?:screen\ |test\ )?(?:pos|neg)\w*
    )\b""",
    re.VERBOSE,
)
_HEALTH_VALUE = re.compile(
    r"""(?:itis|osis|a?emia|pathy|algia|apno?ea|noma|plegia|phrenia|tension|lepsy)\b
    |diabet|asthma|cancer|allerg|depress|anxiety|bipolar|dementia|migraine|pregnan|obes|disabilit
    |disease|disorder|syndrome|impairment|\b(?:copd|adhd|ptsd|autism|stroke)\b""",
    re.VERBOSE,
)
_COUNT_NAME = re.compile(r"^(n|num|total) |\b(count|cnt|total|sent|score|rate|length|len)$")
_CONTACT_KEY_NAME = re.compile(r"(addr|address|mail|phone) id$")
_PERSON_NAME = re.compile(
    r"\b(first|last|middle|given|family|full|sur|fore|nick|user|[fl]) ?(name|nm)\b|\blogin$"
    r"|vorname|nachname|apellido|pr[eé]nom|姓名|氏名|фамилия"
)
# `token_type` and `has_email` describe a sensitive value without holding one.
_DESCRIPTOR_NAME = re.compile(
    r"^(is|has) |(type|kind|status|state|category|method|algorithm|provider|carrier|brand|domain"
    r"|verified|enabled|flag|opt ?(in|out)|service|consent|format|city|country|region|os)"
    r"( (code|cd|name|id))?$"
)
_LABEL_NAME = re.compile(r"(name|\bnm|title|label)$")
_FLAG_VALUES = frozenset("y n yes no t f true false 0 1 on off".split())

_DATE_OR_RANGE = re.compile(
    r"\b(19|20|99)\d\d[-/.]\d\d?[-/.]\d\d?([ T][\d:.]+(Z| ?[+-][\d:]+)?|\b)"
    r"|\b\d\d?[-/.]\d\d?[-/.](19|20)\d\d\b"
    r"|\b(19|20)\d\d ?[-/–] ?(19|20)\d\d\b|\b[\d,]*0[01] ?[-–] ?\$?[\d,]*(00|99)\b"
)
_SENSITIVE_FORMAT = re.compile(
    r"""[\w.+-]@[\w-]+\.[^\W\d]                  # e-mail address
    | \d(?:[\ ()./-]{0,2}\d){6}                  # telephone, card, account or government number
    | \b[A-Z]{2}\ ?(?:\d\ ?){6}[A-Z]?\b          # national insurance or passport number
    | \b(?=(?:[A-Z]*\d){5})(?=\d*[A-Z])[A-Z\d]{9,}\b          # document or licence number
    | \b\d{4}(?:[\ -][A-Z\d]{4}){2,}\b           # card or voucher number
    | [*•xX]{4}[\ -]?\d{4}                       # masked card number
    | \b\d{1,3}(?:\.\d{1,3}){3}\b | (?:\b[\da-fA-F]{1,4}:){5}  # IP or MAC address
    | \b(?:[sprw]k[_-](?:live|test|proj|ant)|whsec|gh[pousr]|github_pat|glpat|xox[a-z]|hf)[_-]\w
    | \b(?:AKIA|ASIA|AIza|eyJ)\w{8} | \$(?:2[aby]|argon2\w*|pbkdf2[\w-]*)\$ | -----BEGIN
    | ://[^\s/]*@ | ://\S*(?:hook|token|key|secret|sig)       # URL that carries a credential
    | \b\d{1,5}\ (?:\w+\ ){1,3}(?i:st|street|ave|avenue|rd|road|blvd|lane|ln|drive|dr|way)\b
    | (?:stra(?:ss|ß)e|str\.|straat|weg|gatan)\ \d | \b\d{1,4},?\ (?i:rue|avenue|calle|via)\b
    """,
    re.VERBOSE,
)
_OBFUSCATED_EMAIL = re.compile(
    r"\w ?[(\[{<](at|@)[)\]}>] ?\w"
    r"|\w(?: at |_at_| ?@ ?)[\w-]+ ?(?:[ (\[_]dot[ )\]_] ?\w|\.(com|org|net)\b)",
    re.IGNORECASE,
)
_ALPHANUMERIC_RUN = re.compile(r"[A-Za-z0-9]{8,}")
_DIGIT_BOUNDARY = re.compile(r"(?<=\d)(?=\D)|(?<=\D)(?=\d)")
_CASE_BOUNDARY = re.compile(r"[a-z][A-Z]")
_MAY_BE_SENSITIVE = re.compile(r"[@_$:]|\d\D*\d|\d \w+ \w|\w \d|\w{16}|BEGIN|[ (\[{<](at|AT)\b")


def is_secret_name(column_name: str) -> bool:
    """Whether the name marks a credential. Such a column is never sampled.

    >>> [is_secret_name(name) for name in ("API Key", "hook_sig", "token_type", "secretary")]
    [True, True, False, False]
    """
    return _matches_name(_SECRET_NAME, column_name)


def is_private_name(column_name: str) -> bool:
    """Whether the name marks a contact detail, or a government or account number."""
    return _matches_name(_PRIVATE_NAME, column_name)


def is_sensitive_name(column_name: str) -> bool:
    """Whether the name alone marks a sensitive column, unless its values are flags."""
    return _is_confidential_name(column_name) or any(
        _matches_name(pattern, column_name) for pattern in (_PRIVATE_NAME, _FREE_TEXT_NAME)
    )


def is_secret_path(names: Sequence[str]) -> bool:
    """Whether a column's name or one of the JSON keys that follow it marks a credential.

    >>> is_secret_path(["doc", "auth", "value"]), is_secret_path(["doc", "auth", "method"])
    (True, False)
    """
    is_descriptor = _DESCRIPTOR_NAME.search(_normalize_name(names[-1]))
    return any(map(is_secret_name, names)) or (
        not is_descriptor and any(_matches_name(_AUTHORIZATION_NAME, name) for name in names)
    )


def find_secret_pair_values(fields: Mapping[str, Iterable[object]]) -> list[str]:
    """Return the value fields of name/value pairs, if a name marks its value as sensitive.

    `fields` maps the columns of a table, or the keys of JSON objects, to their values.

    >>> find_secret_pair_values({"name": ["theme", "smtp_password"], "value": ["dark", "x"]})
    ['value']
    """
    value_fields = [field for field in fields if _PAIR_VALUE.search(_normalize_name(field))]
    name_fields = (field for field in fields if _PAIR_NAME.search(_normalize_name(field)))
    if not value_fields:
        return []
    names = {name for field in name_fields for name in fields[field] if isinstance(name, str)}
    return value_fields if any(map(_is_confidential_name, names)) else []


def is_sensitive_column(column_name: str, values: Collection[str]) -> bool:
    """Classify a column by its name and by its distinct `values`, most frequent first."""
    sample = list(islice(filter(None, values), _MAX_CLASSIFIED_VALUES))
    if _SPECIAL_CATEGORY_NAME.search(_normalize_name(column_name)):
        return True
    if _FLAG_VALUES.issuperset(value.lower() for value in sample):
        return False
    if is_sensitive_name(column_name):
        return True
    if _matches_share(_SPECIAL_CATEGORY_VALUE, sample):
        return True
    digit_counts = (sum(map(str.isdigit, value)) for value in sample)
    if _matches_name(_AMBIGUOUS_NAME, column_name) and min(digit_counts) >= _MIN_NUMBER_DIGITS:
        return True
    if sum(map(is_sensitive_value, sample)) >= _MIN_SENSITIVE_SHARE * len(sample):
        return True
    mean_word_count = sum(len(value.split()) for value in sample) / len(sample)
    is_label = _LABEL_NAME.search(_normalize_name(column_name)) is not None
    return mean_word_count >= _MIN_FREE_TEXT_WORDS and not is_label


def is_sensitive_number_column(column_name: str, values: Collection[str]) -> bool:
    """Like `is_sensitive_column` for numbers. Identifiers have a fixed width, unlike amounts.

    >>> is_sensitive_number_column("k", ["4242424242424242", "378282246310005"])
    True
    >>> is_sensitive_number_column("revenue", ["1250000000", "98000"])
    False
    """
    name, sample = _normalize_name(column_name), list(islice(values, _MAX_CLASSIFIED_VALUES))
    if _SPECIAL_CATEGORY_NAME.search(name):
        return True
    if (
        _FLAG_VALUES.issuperset(sample)
        or _COUNT_NAME.search(name)
        or _CONTACT_KEY_NAME.search(name)
    ):
        return False
    if is_secret_name(column_name) or is_private_name(column_name):
        return True
    # A number loses its leading zero, and a round number is an amount.
    widths = [len(value) for value in sample if value.isdigit() and not value.endswith("000")]
    long_count = sum(width >= _MIN_IDENTIFIER_DIGITS for width in widths)
    return long_count >= 0.8 * len(sample)


def holds_health_data(values: Collection[str]) -> bool:
    """Whether `values` are medical conditions, which are sensitive in a table of people."""
    return bool(values) and _matches_share(
        _HEALTH_VALUE, list(islice(values, _MAX_CLASSIFIED_VALUES))
    )


def is_person_name(column_name: str) -> bool:
    """Whether the column holds names of people, which are not labels even if they repeat."""
    return bool(_PERSON_NAME.search(_normalize_name(column_name)))


def is_sensitive_value(value: str) -> bool:
    """Whether `value` has the format of a credential, a contact detail or an identity number."""
    if not _MAY_BE_SENSITIVE.search(value):
        return False
    if _OBFUSCATED_EMAIL.search(value):
        return True
    return bool(_SENSITIVE_FORMAT.search(_DATE_OR_RANGE.sub("~", value))) or any(
        map(_is_random, _ALPHANUMERIC_RUN.findall(value))
    )


def _is_confidential_name(name: str) -> bool:
    """Whether `name` marks values that have no recognizable format."""
    return bool(_SPECIAL_CATEGORY_NAME.search(_normalize_name(name))) or is_secret_path([name])


def _matches_share(pattern: re.Pattern[str], values: Collection[str]) -> bool:
    match_count = sum(bool(pattern.search(_normalize_name(v))) for v in values)
    return match_count >= max(min(2, len(values)), _MIN_SPECIAL_CATEGORY_SHARE * len(values))


def _is_random(text: str) -> bool:
    """Generated keys switch between digits, letters and cases more often than words do."""
    digit_switches = len(_DIGIT_BOUNDARY.findall(text))
    case_switches = len(_CASE_BOUNDARY.findall(text))
    if len(text) < 16:
        return digit_switches >= 4
    return digit_switches > 0 or case_switches >= len(text) / 5


def _matches_name(pattern: re.Pattern[str], column_name: str) -> bool:
    name = _normalize_name(column_name)
    return bool(pattern.search(name)) and not _DESCRIPTOR_NAME.search(name)


def _normalize_name(column_name: str) -> str:
    return " ".join(filter(None, _WORD_BOUNDARY.split(column_name))).lower()
