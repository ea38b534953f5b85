"""Runs tests/data/cases/toolkit.txt, as the tests of C++, C and Java do."""

import json

from support import ROOT

import shapecache
from shapecache import Shape

WORDS = {"_": None, "keep": True, "drop": False}


def argument(text):
    try:
        return WORDS[text] if text in WORDS else json.loads(text)
    except json.JSONDecodeError:
        return text


def run_step(client, shape, step):
    """Returns the new shape, and what the step gives beside it."""
    match [argument(part) for part in step.split()]:
        case ["dense", dtype, extents, order]:
            return Shape(extents, dtype, order=order), None
        case ["strided", dtype, extents, strides, order]:
            return Shape(extents, dtype, strides, order), None
        case ["empty", dtype, extents, order]:
            return Shape.empty(extents, dtype, order), None
        case ["words", words]:
            return Shape(words=words), None
        case ["padded", dtype, extents, paddings, order]:
            padded = Shape.padded(extents, dtype, paddings, order)
            return padded.shape, f"allocation {padded.allocation_length}"
        case ["with_dtype" | "with_order" as name, value, strides]:
            return getattr(shape, name)(value, dense=strides == "dense"), None
        case ["slice", *arguments]:
            sliced = shape.slice(*arguments)
            return sliced.shape, f"offset {sliced.offset}"
        case ["reshape", extents, order]:
            reshaped = shape.reshape(extents, order)
            return reshaped.shape, "copy" if reshaped.needs_copy else "view"
        case ["offset_of", index]:
            return shape, f"at {shape.offset_of(index)}"
        case ["layout"]:
            return shape, f"status {shapecache.check_layout(shape.words)}"
        case ["queries"]:
            facts = [shape.rank, shape.length, shape.allocation_length, shape.is_empty]
            facts += [shape.is_contiguous, shapecache.check_layout(shape.words), shape.id]
            return shape, " ".join(map(str, facts)).lower()
        case ["intern"]:
            [handle] = client.get_or_create_batch([shape])
            assert handle.is_shared
            assert client.pin(shape) == handle
            return Shape(handle), None
        case ["tad", dims, keep]:
            [pack] = client.get_or_create_tad_batch([(shape, dims, keep)])
            assert pack.is_shared
            assert client.pin_tad(shape, dims, keep) == pack
            table = f"{list(pack.offsets)} = {list(pack.outer_extents)}"
            note = f"of {list(pack.input.extents)} at {table} by {list(pack.outer_strides)}"
            return Shape(pack.shape), note
        case [name, *arguments]:
            return getattr(shape, name)(*arguments), None


def outcome(client, steps):
    shape, notes = None, []
    try:
        for step in steps.split(" | "):
            shape, note = run_step(client, shape, step)
            notes += [note] if note else []
    except shapecache.InvalidArgumentError as error:
        return f"refused: {error}"
    return "; ".join([str(shape), *notes])


def test_python_gives_the_answers_of_all_languages(client):
    lines = (ROOT / "tests/data/cases/toolkit.txt").read_text().splitlines()
    cases = [line.split(" => ") for line in lines if line and not line.startswith("#")]
    assert cases
    for steps, expected in cases:
        got = outcome(client, steps)
        if expected.startswith("refused: ") and got.startswith("refused: "):
            assert expected.removeprefix("refused: ") in got, steps
        else:
            assert got == expected, steps
