"""Compares an answer with what is expected of it. The answer may have more fields."""

import math


class AnyOf:
    """The documented meaning allows each of these values."""

    def __init__(self, *choices):
        self.choices = choices

    def __repr__(self):
        return " or ".join(map(repr, self.choices))


class Without:
    """A list that may or may not show its items whose field has this value."""

    def __init__(self, field, value, items):
        self.field = field
        self.value = value
        self.items = items

    def kept(self, items):
        return [item for item in items if item.get(self.field) != self.value]


def differences(expected, actual, where="answer"):
    """Yields a line for each. An expected None stands for a field that is null or left out."""
    if isinstance(expected, Without) and isinstance(actual, list):
        yield from differences(expected.kept(expected.items), expected.kept(actual), where)
    elif isinstance(expected, dict) and isinstance(actual, dict):
        for name, value in expected.items():
            yield from differences(value, actual.get(name), f"{where}.{name}")
    elif isinstance(expected, list) and isinstance(actual, list) and len(expected) == len(actual):
        for index, value in enumerate(expected):
            yield from differences(value, actual[index], f"{where}[{index}]")
    elif not _same(expected, actual):
        yield f"{where}: expected {repr(expected)[:400]}, got {repr(actual)[:400]}"


def _same(expected, actual):
    if isinstance(expected, AnyOf):
        return actual in expected.choices
    if isinstance(expected, float):
        return type(actual) in (int, float) and math.isclose(expected, actual, rel_tol=1e-9)
    return type(expected) is type(actual) and expected == actual


def assert_has(actual, expected=None, **fields):
    __tracebackhide__ = True
    found = list(differences(fields if expected is None else expected, actual))
    assert not found, "\n".join(found[:12])
