"""Select one model among GGUF file names, by the conventions of llama.cpp."""

import re
from collections.abc import Collection
from pathlib import PurePosixPath

from dail_sql.errors import InputError

# The best trade of speed for accuracy on a CPU first, then larger, then smaller.
_PREFERRED_QUANTIZATIONS = """Q4_K_M Q4_0 Q4_K_S Q4_K Q4_K_L Q4_K_XL IQ4_NL IQ4_XS Q4_1 MXFP4
    Q5_K_M Q5_K_S Q5_0 Q5_1 Q6_K Q8_0 Q3_K_L Q3_K_M Q3_K_S F16 FP16 BF16 F32 Q2_K""".split()
_QUANTIZATION = re.compile(
    r"(?<![a-z\d])(?:[it]?q\d(?:_(?:k|x*[sml]|nl|\d))*|(?:b?f|fp)(?:16|32)|mxfp4)(?![a-z\d])", re.I
)
_SUFFIX = re.compile(r"(?:-\d{5}-of-(\d{5}))?(\.gguf)$", re.I)
_AUXILIARY_FILE = re.compile(r"mmproj|^mtp-|^\.|(?:^|[-_.])imatrix\.gguf$", re.I)


def list_gguf_models(names: Collection[str]) -> list[str]:
    """Return the first file of each model in `names`, in the order of preference.

    >>> list_gguf_models(["a-f16.gguf", "mmproj-q4_0.gguf", "a-q8_0-00002-of-00002.gguf"])
    ['a-q8_0-00001-of-00002.gguf', 'a-f16.gguf']
    """
    first_names = {
        list_parts(name)[0]
        for name in names
        if _SUFFIX.search(name) and not _AUXILIARY_FILE.search(PurePosixPath(name).name)
    }
    return sorted(first_names, key=_get_sort_key)


def select_gguf_files(source: str, names: Collection[str], tag: str) -> list[str]:
    """Return the files of the model that `tag` names: a quantization, a file name or "" for any.

    The list is empty if `names` has no GGUF model and `tag` is empty.
    """
    models = list_gguf_models(names)
    matches = [name for name in models if not tag or _has_tag(name, tag)]
    if tag and not matches:
        tags = ", ".join(sorted({_get_quantization(name) or name for name in models})) or "none"
        raise InputError(f"{source} has no GGUF file for {tag}. Available: {tags}.")
    parts = list_parts(matches[0]) if matches else []
    if missing_parts := [part for part in parts if part not in names]:
        raise InputError(f"{source} lacks {missing_parts[0]}, a part of a split GGUF file.")
    return parts


def list_parts(name: str) -> list[str]:
    """Return the names of all parts of the split file that `name` belongs to, or `name` alone."""
    match = _SUFFIX.search(name)
    if not match or not int(match[1] or 0):
        return [name]
    stem, count, extension = name[: match.start()], match[1], match[2]
    return [f"{stem}-{number:05}-of-{count}{extension}" for number in range(1, int(count) + 1)]


def strip_quantization(name: str) -> str:
    """Return the part of `name` that all quantizations of one model share."""
    return re.sub(r"[\W_]", "", _QUANTIZATION.sub("", _SUFFIX.sub("", name))).lower()


def _has_tag(name: str, tag: str) -> bool:
    stem = _SUFFIX.sub("", name)
    ending = rf"(?:^|[-./]){re.escape(_SUFFIX.sub('', tag))}$"
    return tag.upper() == _get_quantization(name) or bool(re.search(ending, stem, re.I))


def _get_quantization(name: str) -> str:
    return str(["", *_QUANTIZATION.findall(name)][-1]).upper()


def _get_sort_key(name: str) -> tuple[int, int, int, str]:
    ranks = {quantization: rank for rank, quantization in enumerate(_PREFERRED_QUANTIZATIONS)}
    return ranks.get(_get_quantization(name), len(ranks)), len(list_parts(name)), len(name), name
