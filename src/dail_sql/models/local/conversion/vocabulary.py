"""Translate tokenizer.json to llama.cpp's vocabulary."""

import re

from gguf import GGUFWriter, TokenType

from dail_sql.models.local.conversion.checkpoint import Checkpoint, JsonObject, UnsupportedError

_CONTRACTION = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)"
_PREFIX = r"[^\r\n\p{L}\p{N}]?"
_UPPER, _LOWER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]", r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
_WORDS = (_CONTRACTION, _PREFIX + r"\p{L}+")
_CASED_WORDS = (f"{_PREFIX}{_UPPER}*{_LOWER}+", f"{_PREFIX}{_UPPER}+{_LOWER}*")
_SYMBOLS, _PATH_SYMBOLS = r" ?[^\s\p{L}\p{N}]+[\r\n]*", r" ?[^\s\p{L}\p{N}]+[\r\n/]*"
_SPACES = r"\s*[\r\n]+|\s+(?!\S)|\s+"
_DIGIT, _DIGITS = r"\p{N}", r"\p{N}{1,3}"
_GPT2_PATTERN = r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"

# llama.cpp hard-codes each pre-tokenizer. The patterns that it splits by, in order -> its name.
PRE_TOKENIZERS: dict[tuple[str, ...], str] = {
    (_GPT2_PATTERN,): "gpt-2",
    (_DIGIT, _GPT2_PATTERN): "smollm",
    ("|".join([*_WORDS, _DIGIT, _SYMBOLS, _SPACES]),): "qwen2",
    ("|".join([*_WORDS, _DIGITS, _SYMBOLS, _SPACES]),): "llama-bpe",
    ("|".join([*_CASED_WORDS, _DIGIT, _PATH_SYMBOLS, _SPACES]),): "tekken",
    (
        "|".join(
            [*(f"{word}{_CONTRACTION}?" for word in _CASED_WORDS), _DIGITS, _PATH_SYMBOLS, _SPACES]
        ),
    ): "gpt-4o",
}

_SPACE = "\N{LOWER ONE EIGHTH BLOCK}"  # SentencePiece's replacement for a space.
_BYTE_TOKEN = re.compile(r"<0x[0-9A-F]{2}>")
_CONTROL_TOKEN = re.compile(r"<[|｜].+[|｜]>")


def add_vocabulary(writer: GGUFWriter, checkpoint: Checkpoint) -> None:
    """Add the tokens, their merge order, the special token ids and the chat template."""
    tokenizer, size = checkpoint.tokenizer, checkpoint.config["vocab_size"]
    model = tokenizer["model"]
    if model.get("type", "BPE") != "BPE":
        raise UnsupportedError(f"its tokenizer is {model['type']}, not BPE")
    added_tokens = {token["content"]: token for token in tokenizer.get("added_tokens", ())}
    ids = model["vocab"] | {text: token["id"] for text, token in added_tokens.items()}
    ids = {text: token_id for text, token_id in ids.items() if token_id < size}
    texts = {token_id: text for text, token_id in ids.items()}
    tokens = [texts.get(token_id, f"[PAD{token_id}]") for token_id in range(size)]
    merges = [merge.split(" ") if isinstance(merge, str) else merge for merge in model["merges"]]

    is_byte_level = any(step["type"] == "ByteLevel" for step in _list_steps(tokenizer))
    if is_byte_level:
        writer.add_tokenizer_model("gpt2")
        writer.add_tokenizer_pre(_select_pre_tokenizer(tokenizer))
        writer.add_token_merges([" ".join(merge) for merge in merges])
    else:
        _add_sentencepiece_model(writer, tokenizer, tokens, merges)

    def get_token_type(text: str) -> TokenType:
        if text not in ids:
            return TokenType.UNUSED
        if not is_byte_level and _BYTE_TOKEN.fullmatch(text):
            return TokenType.BYTE
        if text not in added_tokens:
            return TokenType.NORMAL
        if added_tokens[text]["special"] or _CONTROL_TOKEN.fullmatch(text):
            return TokenType.CONTROL
        # llama.cpp outputs a user-defined token verbatim, without restoring its spaces.
        return TokenType.NORMAL if _SPACE in text else TokenType.USER_DEFINED

    writer.add_token_list(tokens)
    writer.add_token_types([get_token_type(text) for text in tokens])
    _add_start_token(writer, checkpoint, ids)
    _add_end_tokens(writer, checkpoint, ids, tokens)
    writer.add_chat_template(checkpoint.chat_template)
    # Only for a model of this name does llama.cpp strip whitespace after special tokens, as Phi-3's
    # tokenizer does. It then fails unless these four tokens exist, so no other name is stored.
    strips_whitespace = added_tokens.get("<|end|>", {}).get("rstrip")
    if strips_whitespace and {"<unk>", "<s>", "</s>", "<|endoftext|>"} <= ids.keys():
        writer.add_name("phi3")


def _select_pre_tokenizer(tokenizer: JsonObject) -> str:
    patterns = []
    for step in _list_steps(tokenizer):
        match step:
            case {"type": "NFC"}:  # llama.cpp skips it. Nearly all text is in this form already.
                pass
            case {"type": "Digits", "individual_digits": True}:
                patterns.append(_DIGIT)
            case {"type": "ByteLevel", "add_prefix_space": False}:
                patterns += [_GPT2_PATTERN] if step.get("use_regex", True) else []
            case {"type": "Split", "pattern": {"Regex": pattern}} if step[
                "behavior"
            ] == "Isolated" or (step["behavior"] == "Removed" and step["invert"]):
                patterns.append(pattern.replace("\r", r"\r").replace("\n", r"\n"))
            case _:
                raise UnsupportedError(f"its tokenizer has an unsupported {step['type']} step")
    name = PRE_TOKENIZERS.get(tuple(patterns))
    if name is None:
        raise UnsupportedError("its tokenizer splits text by an unsupported pattern")
    # The two split alike, but llama-bpe looks up a whole word before it applies the merges.
    applies_all_merges = not tokenizer["model"].get("ignore_merges")
    return "smaug-bpe" if name == "llama-bpe" and applies_all_merges else name


def _add_sentencepiece_model(
    writer: GGUFWriter, tokenizer: JsonObject, tokens: list[str], merges: list[list[str]]
) -> None:
    if not tokenizer["model"].get("byte_fallback"):
        raise UnsupportedError("its tokenizer has neither byte-level tokens nor a byte fallback")
    adds_space_prefix = False
    for step in _list_steps(tokenizer):
        match step:
            case {"type": "Prepend", "prepend": prefix} if prefix == _SPACE:
                adds_space_prefix = True
            case {"type": "Metaspace", "split": False}:
                # llama.cpp adds a space after every special token or none. The scheme "first"
                # adds none to a chat prompt, which starts with a special token.
                adds_space_prefix = step["prepend_scheme"] == "always"
            case {"type": "Replace" | "Split", "pattern": {"String": " "}}:
                pass  # Gemma's Split follows its Replace, and so never matches.
            case _:
                raise UnsupportedError(f"its tokenizer has an unsupported {step['type']} step")
    # llama.cpp first merges the pair whose result has the highest score.
    ranks = {"".join(merge): rank for rank, merge in reversed(list(enumerate(merges)))}
    writer.add_tokenizer_model("llama")
    writer.add_tokenizer_pre("default")
    writer.add_token_scores([-float(ranks.get(text, len(merges))) for text in tokens])
    writer.add_add_space_prefix(adds_space_prefix)


def _add_start_token(writer: GGUFWriter, checkpoint: Checkpoint, ids: dict[str, int]) -> None:
    prepended_ids = [
        ids[step["single"][0]["SpecialToken"]["id"]]
        for step in _flatten_steps(checkpoint.tokenizer.get("post_processor"))
        if step["type"] == "TemplateProcessing" and "SpecialToken" in step["single"][0]
    ]
    writer.add_add_bos_token(bool(prepended_ids))
    if token_ids := prepended_ids or _list_token_ids(checkpoint, ids, "bos"):
        writer.add_bos_token_id(token_ids[0])


def _add_end_tokens(
    writer: GGUFWriter, checkpoint: Checkpoint, ids: dict[str, int], tokens: list[str]
) -> None:
    """GGUF has three keys for end tokens. llama.cpp also recognizes common ones by their text."""
    token_ids = _list_token_ids(checkpoint, ids, "eos")
    if not token_ids:
        raise UnsupportedError("it has no end token (eos_token_id)")
    first_id, *other_ids = token_ids  # The first is the chat template's eos_token.
    other_ids.sort(key=lambda token_id: tokens[token_id] not in checkpoint.chat_template)
    setters = (writer.add_eos_token_id, writer.add_eot_token_id, writer.add_eom_token_id)
    for add_token_id, token_id in zip(setters, [first_id, *other_ids], strict=False):
        add_token_id(token_id)


def _list_token_ids(checkpoint: Checkpoint, ids: dict[str, int], role: str) -> list[int]:
    """Return the distinct ids that the three configuration files give for "bos" or "eos"."""
    token = checkpoint.tokenizer_config.get(f"{role}_token")
    candidates = [ids.get(token["content"] if isinstance(token, dict) else token or "")]
    for config in (checkpoint.generation_config, checkpoint.config):
        value = config.get(f"{role}_token_id")
        candidates += value if isinstance(value, list) else [value]
    size = checkpoint.config["vocab_size"]
    return [id_ for id_ in dict.fromkeys(candidates) if id_ is not None and 0 <= id_ < size]


def _list_steps(tokenizer: JsonObject) -> list[JsonObject]:
    normalizers = _flatten_steps(tokenizer.get("normalizer"))
    return normalizers + _flatten_steps(tokenizer.get("pre_tokenizer"))


def _flatten_steps(step: JsonObject | None) -> list[JsonObject]:
    if step is None:
        return []
    if step["type"] != "Sequence":
        return [step]
    children = step.get("normalizers") or step.get("pretokenizers") or step.get("processors") or ()
    return [leaf for child in children for leaf in _flatten_steps(child)]
