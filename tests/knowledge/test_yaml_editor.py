"""Seeded property test: any sequence of edits reads back exactly and keeps every comment."""

import itertools
import random
import re

import pytest
import yaml

from dail_sql.knowledge.yaml.editor import rewrite_text
from dail_sql.knowledge.yaml.parser import parse_document

VALUES = ("plain", "a # b", "Line 1\nLine 2", "x\n\n# not a comment\n  y", "客: 'a'", "a \nb", "~")
COMMENT = re.compile(r"# comment \d+\b")


class DocumentGenerator:
    """Writes examples in random styles, with a numbered comment wherever YAML allows one."""

    def __init__(self, seed):
        self.random, self.numbers = random.Random(seed), itertools.count()

    def write_comment(self, prefix="  ", suffix=""):
        is_present = self.random.random() < 0.35
        return f"{prefix}# comment {next(self.numbers)}{suffix}" if is_present else ""

    def write_comment_line(self, max_indent):
        blank_line = self.random.choice(["", "", "\n"])
        return blank_line + self.write_comment(" " * self.random.randint(0, max_indent), "\n")

    def write_block_field(self, key, column):
        indent, value = " " * (column + 2), f"{key} {next(self.numbers)}"
        style = self.random.choice(["plain", "quoted", "|", ">-", "|+", "next line"])
        comment = self.write_comment()
        if style[0] in "|>":
            body = f"{indent}{value}\n{indent}# text\n"
            return f"{key}: {style}{comment}\n{body}{self.write_comment_line(column + 1)}"
        text = {
            "plain": f" {value}{comment}",
            "quoted": f' "{value} # text\n{indent}more"{comment}',
            "next line": f"{comment}\n{indent}{value}{self.write_comment()}",
        }[style]
        return f"{key}:{text}\n{self.write_comment_line(column + 6)}"

    def write_flow_collection(self, brackets, entries):
        def write_gap():
            return self.write_comment(" ", "\n" + " " * 8)

        entries = [f"{write_gap()}{entry}{write_gap()}" for entry in entries]
        return brackets[0] + (", ".join(entries) or write_gap()) + brackets[1]

    def choose_keys(self):
        keys = ["question", "sql", "note"][: self.random.randint(2, 3)]
        return self.random.sample(keys, len(keys))

    def write_flow_example(self):
        fields = [f"{key}: '{key} # {next(self.numbers)}'" for key in self.choose_keys()]
        return self.write_flow_collection("{}", fields)

    def write_block_item(self, column):
        dash, indent = " " * column + "-", " " * (column + 2)
        if self.random.random() < 0.2:
            return f"{dash} {self.write_flow_example()}{self.write_comment()}\n"
        fields = indent.join(self.write_block_field(key, column + 2) for key in self.choose_keys())
        return dash + self.random.choice([" ", " ", f"{self.write_comment()}\n{indent}"]) + fields

    def write_document(self):
        count, column = self.random.randint(0, 3), self.random.choice([0, 2, 4])
        if self.random.random() < 0.2:
            examples = [self.write_flow_example() for _ in range(count)]
            body = f" {self.write_flow_collection('[]', examples)}{self.write_comment()}\n"
        else:
            body = f"{self.write_comment()}\n{self.write_comment_line(8)}"
            body += "".join(self.write_block_item(column) for _ in range(count))
        before, after = self.write_comment("", "\n"), self.write_comment("", "\n")
        return f"{before}version: 1\nexamples:{body}{after}terms:\n  a: b{self.write_comment()}\n"


def edit_randomly(entries, generator):
    operation = generator.choice(["add", "remove", "change", "clear"]) if entries else "add"
    if operation == "add":
        entries.append({key: generator.choice(VALUES) for key in ("question", "sql", "note")})
    elif operation == "remove":
        del entries[generator.randrange(len(entries))]
    else:
        entry = generator.choice(entries)
        for key in generator.sample(["question", "sql", "note"], generator.randint(0, 3)):
            entry[key] = generator.choice(VALUES)
        if operation == "clear":
            entry.pop("note", None)


def check_document(seed):
    generator = DocumentGenerator(seed)
    text = generator.write_document()
    comments = COMMENT.findall(text)
    for _ in range(6):
        root = parse_document(text)
        data = root.to_plain()
        entries = list(data["examples"])
        edit_randomly(entries, generator.random)
        data["examples"] = entries or ""
        previous, text = text, rewrite_text(text, root, data)
        context = f"seed {seed}\n{previous}\n-->\n{text}"
        assert COMMENT.findall(text) == comments, context
        assert parse_document(text).to_plain() == data, context
        loaded = yaml.load(text, yaml.CSafeLoader)["examples"] or []
        assert [{key: value.strip() for key, value in e.items()} for e in loaded] == entries


@pytest.mark.parametrize("first_seed", range(0, 600, 200))
def test_edits_read_back_and_keep_every_comment_in_order(first_seed):
    for seed in range(first_seed, first_seed + 200):
        check_document(seed)
