"""Every line of tests/data/cases/inputs.jsonl. Those that need PyTorch are in with_torch.py."""

import json
import subprocess

import numpy as np
import pytest
from support import BIN_DIR, input_cases

import shapecache


def shape(extents, strides, order="c", dtype="float32"):
    return {"dtype": dtype, "shape": extents, "strides": strides, "order": order}


# The file says in words what is right. Here that is a value, fields of the CLI's JSON, or a string
# that the refusal must contain. The key is a piece of the line.
RIGHT = {
    "np.array([": '"<U2" is unknown',
    '"F4"': '"F4" is unknown',
    '"BF16"': {"dtype": "bfloat16"},
    '"I64"': {"dtype": "int64"},
    "c10::BFloat16": {"dtype": "bfloat16"},
    "long int": {"dtype": "int64"},
    "client.reshape": True,
    '["reshape"': {"needs_copy": True},
    "np.ndarray(": (1, 6),
    "(FLOAT,[7,9,1],f)": shape([7, 9, 1], [1, 7, 63], "f"),
    "(HALF,[3,5],c)": "several shapes",
    "Rank: 2,Offset": shape([5, 1], [7, 1]),
    "ews=1": shape([2, 3, 4], [12, 4, 1]),
    "torch.Size": {"shape": [1, 2, 8, 8, 99, 99]},
    "sizes=[6]": "These forms are read",
    '"key file"': "a JSON array, not JSON Lines",
}


def outcome(daemon, case):
    if "python" in case:
        try:
            return eval(case["python"], {"client": daemon.connect(), "np": np})
        except shapecache.InvalidArgumentError as error:
            return str(error)
    text = case.get("text", json.dumps(case.get("key_line")))
    command = [BIN_DIR / "shapecache", *case.get("cli", ["import", "-"]), "--json"]
    done = subprocess.run(
        command, input=text, env=daemon.environment, capture_output=True, text=True
    )
    assert done.returncode in (0, 2), done.stderr
    return json.loads(done.stdout) if done.returncode == 0 else done.stderr


@pytest.mark.parametrize("case", input_cases(with_torch=False), ids=lambda case: case["kind"])
def test_input_is_read_right_or_refused_with_its_cause(daemon, case):
    [right] = [value for piece, value in RIGHT.items() if piece in json.dumps(case)]

    got = outcome(daemon, case)

    if isinstance(right, str):
        assert isinstance(got, str)
        assert right in got
        assert "words" not in got
    elif isinstance(right, dict):
        assert {name: got[name] for name in right} == right
    else:
        assert got == right
