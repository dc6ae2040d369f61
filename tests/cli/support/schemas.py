"""Holds envelopes to the schemas that the program itself gives, with the jsonschema package."""

import json
from functools import cache

import pytest

from .commands import printed


def without_repeats(pairs):
    names = [name for name, _ in pairs]
    assert len(set(names)) == len(names), names
    return dict(pairs)


@cache
def validator(target):
    jsonschema = pytest.importorskip("jsonschema")
    answer = json.loads(printed("schema", target), object_pairs_hook=without_repeats)
    jsonschema.Draft202012Validator.check_schema(answer["data"]["schema"])
    return jsonschema.Draft202012Validator(answer["data"]["schema"])


def faults(target, value):
    errors = validator(target).iter_errors(value)
    return [
        f"{list(cause.absolute_path)}: {cause.message[:300]}"
        for error in errors
        for cause in error.context or [error]
    ][:10]


def validate(text):
    envelope = json.loads(text, object_pairs_hook=without_repeats)
    assert faults("envelope", envelope) == []
    assert ("data" in envelope) != ("error" in envelope)
    if "data" in envelope:
        assert faults(envelope["command"], envelope["data"]) == [], envelope["command"]
    return envelope
