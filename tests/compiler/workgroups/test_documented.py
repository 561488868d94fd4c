"""The examples in docs/work-groups.md do what it says."""

import re
from pathlib import Path

import numpy as np
from support.kernels import variant

PAGE = Path(__file__).parents[3] / "docs/work-groups.md"


def test_the_examples():
    module = variant("\n".join(re.findall(r"```python\n(.*?)```", PAGE.read_text(encoding="utf-8"), re.DOTALL)))
    out = np.zeros(2, np.float32)
    assert module.row_norms(np.float32([[3, 4], [5, 12]]), out) == 13
    assert out.tolist() == [5, 13]
    module.block_sums(np.arange(512, dtype=np.float32), out)
    assert out.tolist() == [sum(range(256)), sum(range(256, 512))]
    module.pack_positive(np.int32([0, 1, -2, 3, 0, 0, 0, 7, -8, 9]), rows := np.zeros((2, 3), np.int32))
    assert rows.tolist() == [[1, 3, 7], [9, 0, 0]]
