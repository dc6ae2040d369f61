"""Finds the commands that the project shows to its users."""

import re
import shlex
from functools import cache
from subprocess import check_output

from .runner import BINARY, REPOSITORY

FENCE = re.compile(r"^ *```(\w*)\n(.*?)^ *```", re.MULTILINE | re.DOTALL)
LINE = re.compile(r"""(?:#.*|'[^']*'|"[^"]*"|.)+""")  # Quotes may span lines.
PLACEHOLDER = re.compile(r"[A-Z][A-Z_]+(\.\.\.)?|\[.*\]|.*….*")
PROGRAMS = ("gpuscope", "veloq")
PAGES = sorted(
    str(path.relative_to(REPOSITORY))
    for pattern in ("*.md", "docs/**/*.md", "skills/**/*.md")
    for path in REPOSITORY.glob(pattern)
)


@cache
def printed(*arguments):
    return check_output([BINARY, *arguments], env={}, text=True)


@cache
def all_verbs():
    """As the help lists them: the program's, and that of each family of verbs."""
    if not BINARY.is_file():
        return []  # The fixture says what to do.
    listed = printed("--help").partition("\nFlags of every verb")[0].split("\n\n", 2)[2]
    verbs = re.findall(r"^  (\S+(?: \S+)?)  ", listed, re.MULTILINE)
    for family in [verb.split()[0] for verb in verbs if verb.endswith(" VERB")]:
        if family != "nsys":
            verbs += re.findall(r"^  (\S+ \S+)  ", printed(family, "--help"), re.MULTILINE)
    return list(dict.fromkeys(verb for verb in verbs if not verb.endswith(" VERB")))


def in_line(line):
    """The words of each use of the program in a line of shell, up to a pipe or a redirection."""
    if not re.search(r"\b(gpuscope|veloq) ", line):
        return
    lexer = shlex.shlex(line, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    words, may_begin = None, True
    for word in [*lexer, ";"]:
        is_operator = bool(word) and set(word) <= set("|&;<>()")
        if words and is_operator:
            yield words
            words = None
        elif words:
            words.append(word)
        elif may_begin and word in PROGRAMS:
            words = [word]
        may_begin = is_operator or word in ("--", "$") or re.match(r"\w+=", word)


def in_markdown(text):
    """Those of its shell blocks and its inline code; an SQL block is a statement for `sql`."""
    for language, block in FENCE.findall(text):
        if language == "sql":
            yield ["gpuscope", "sql", "trace.sqlite", block]
        elif language in ("", "sh", "bash", "console"):
            for line in LINE.findall(block.replace("\\\n", " ")):
                yield from in_line(line)
    for span in re.findall(r"`((?:gpuscope|veloq)\s[^`]*)`", FENCE.sub("", text)):
        yield from in_line(" ".join(span.split()))


def in_help(*verb):
    for line in printed(*verb, "--help").partition("\nExamples\n")[2].splitlines():
        if line.startswith("    gpuscope "):
            yield from in_line(line)


def verb_of(words):
    """The verb of a command, or None if it names a trace or a placeholder there."""
    rest = [word for word in words[1:4] if word not in ("nsys", "help")]
    return next((name for n in (2, 1) if (name := " ".join(rest[:n])) in all_verbs()), None)


def is_pattern(words):
    """Whether it only shows a form, as `gpuscope VERB TRACE` or the bare name of a verb does."""
    if any(PLACEHOLDER.fullmatch(word) for word in words):
        return True
    verb = verb_of(words)
    if not verb or words[1:] != verb.split():
        return False
    usage = printed(*verb.split(), "--help").partition("\nUsage\n")[2]
    return bool(re.match(r"[a-z -]+ (\[flags\] -- )?[A-Z]", usage))
