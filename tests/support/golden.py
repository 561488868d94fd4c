"""Files that hold an input, a line of dashes, and the expected output. MSIMD_TEST_UPDATE=1 rewrites the output."""

import os

_RULE = f"\n{'-' * 120}\n"


def text_of(case):
    return case.read_text(encoding="utf-8").partition(_RULE)[0]


def assert_golden(case, output):
    if os.environ.get("MSIMD_TEST_UPDATE") == "1":
        case.write_text(text_of(case) + _RULE + output, encoding="utf-8")
    assert output == case.read_text(encoding="utf-8").partition(_RULE)[2]
