"""Each file in errors/ is a faulty module, a line of dashes, and all that the build says about it.

MSIMD_TEST_UPDATE=1 rewrites the second half. A module that does not import the language is given it on line 1.
"""

import os
from pathlib import Path

import pytest
from support.golden import assert_golden, text_of
from support.kernels import kernel_source

from msimd_build.compiler import describe
from msimd_build.errors import UserError
from msimd_build.targets import parse_target

CASES = sorted((Path(__file__).parent / "errors").glob("*.txt"))
SIBLINGS = {
    "body.c": "",
    "plain.py": "import os\nSETTING = os.cpu_count()\n\ndef twice(x):\n    return 2 * x\n",
    "circular.py": "from .sample import LIMIT\n",
    "shared.py": "from msimd_build.lang import helper\n\n@helper\ndef first(x):\n    return x[0]\n",
}


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.stem)
def test_what_the_build_says(case):
    source = kernel_source(text_of(case), "package.sample", SIBLINGS)
    with pytest.raises(UserError) as caught:
        describe(source, [parse_target("x86-64-v4")])
    assert_golden(case, f"{caught.value}\n".replace(f"{source.path.parent}{os.sep}", ""))
