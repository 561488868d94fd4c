"""The input of each kernel in kernels/nests.py, and the library calls that do the same job.

A kernel's answer is what it returns, or else its last argument. A library takes the same arguments and returns its
answer. Some allocate it, where we store into `out`.
"""

import binascii
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import bottleneck as bn
import cv2
import numpy as np
import pybase64
import simsimd
import stringzilla as sz
from numpy import float32 as f32
from numpy import float64 as f64
from numpy import int32 as i32
from numpy import int64 as i64
from numpy import uint8 as u8
from numpy.typing import NDArray
from scipy import linalg, sparse
from scipy.cluster import vq
from scipy.spatial import distance

from benchmarks.cases import Arguments, placed

BIG = 16_000_000  # 128 MB of f64
ALPHABET = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"

Array = NDArray[Any]
Make = Callable[[], Arguments]


@dataclass(frozen=True)
class NestCase:
    kernel: str
    make: Make
    libraries: dict[str, Callable[..., Any]]
    tolerance: float  # on the largest error: relative to the largest value for floats, absolute for integers

    def arguments(self) -> Arguments:
        _random.bit_generator.state = np.random.PCG64(0).state
        return self.make()

    def agrees(self, ours: Any, theirs: Any) -> bool:
        ours, theirs = np.ravel(ours), np.frombuffer(theirs, u8) if isinstance(theirs, bytes) else np.ravel(theirs)
        scale = np.abs(ours).max() if ours.dtype.kind == "f" else 1
        return ours.shape == theirs.shape and np.abs(ours.astype(f64) - theirs).max() <= self.tolerance * scale


NEST_CASES: dict[str, NestCase] = {}
_random = np.random.default_rng()
_matrices: dict[int, Any] = {}  # SciPy's form of each sparse matrix, by its number of rows


def case(name: str, make: Make, kernel: str = "", tolerance: float = 0, **libraries: Callable[..., Any]) -> None:
    NEST_CASES[name] = NestCase(kernel or name, make, libraries, tolerance)


def hold_to_avx2() -> None:
    """For the libraries that read no variable of the environment."""
    for name in ("skylake", "ice", "genoa", "sapphire", "turin"):
        simsimd.disable_capability(name)
    sz.reset_capabilities([name for name in sz.__capabilities__ if name not in ("skylake", "icelake")])
    pybase64._set_simd_path("haswell")


def blank(dtype: Any, *shape: int) -> Array:
    return placed(np.zeros(shape, dtype))


def real(dtype: Any, *shape: int) -> Array:
    return placed(_random.random(shape, dtype))


def whole(dtype: Any, low: int, high: int, *shape: int) -> Array:
    return placed(_random.integers(low, high, shape, dtype))


def pixels(*shape: int) -> Array:
    return whole(u8, 0, 256, *shape)


def letters(n: int) -> Array:
    return whole(u8, 97, 123, n)


def ending(a: Array, last: float) -> Array:
    a[-1] = last
    return a


def square(n: int) -> Make:
    return lambda: (real(f32, n, n), real(f32, n, n), blank(f32, n, n))


def definite(n: int) -> Arguments:
    a = real(f64, n, n)
    return placed(a @ a.T + n * np.eye(n)), blank(f64, n, n)


def points(n: int, d: int) -> Make:
    return lambda: (real(f64, n, d), real(f64, n, d), blank(f64, n, n))


def filtered(k: int) -> Make:
    return lambda: (real(f32, 479 + k, 639 + k), real(f32, k, k), blank(f32, 480, 640))


def csr(n: int, per_row: int) -> Make:
    def make() -> Arguments:
        starts = placed(np.r_[0, _random.poisson(per_row, n).cumsum()].astype(i32))
        columns, values = whole(i32, 0, n, starts[-1]), real(f64, starts[-1])
        _matrices[n] = sparse.csr_array((values, columns, starts), (n, n))
        return starts, columns, values, real(f64, n), blank(f64, n)

    return make


def np_transpose(a: Array, out: Array) -> Array:
    np.copyto(out, a.T)
    return out


def cv_valid(image: Array, taps: Array, out: Array) -> Array:
    r = len(taps) // 2
    return cv2.filter2D(image, -1, taps)[r:-r, r:-r]


MATMUL: dict[str, Any] = {"tolerance": 1e-5, "NumPy": lambda a, b, out: np.matmul(a, b, out=out)}
CDIST: dict[str, Any] = {
    "tolerance": 1e-6,
    "SciPy": lambda a, b, out: distance.cdist(a, b, out=out),
    "SimSIMD": lambda a, b, out: simsimd.cdist(a, b, metric="euclidean"),
}
TOTAL: dict[str, Any] = {"tolerance": 1e-10, "NumPy": np.sum, "Bottleneck": bn.nansum}
TRANSPOSE: dict[str, Any] = {"NumPy": np_transpose, "OpenCV": lambda a, out: cv2.transpose(a, out)}
CSR: dict[str, Any] = {"tolerance": 1e-12, "SciPy": lambda *args: _matrices[len(args[3])] @ args[3]}
CHAIN: dict[str, Any] = {"tolerance": 1e-12, "NumPy": lambda a, b, c: 2 * a + b * c}

case("matmul_ikj_256", square(256), "matmul_ikj", **MATMUL)
case("matmul_ijk_256", square(256), "matmul_ijk", **MATMUL)
case("matmul_ijk_500", square(500), "matmul_ijk", **MATMUL)
case("matmul_nt_256", square(256), "matmul_nt", 1e-5, NumPy=lambda a, b, out: np.matmul(a, b.T, out=out))
case("matvec", lambda: (real(f32, 400, 400), real(f32, 400), blank(f32, 400)), **MATMUL)
case("lu", lambda: definite(256), tolerance=1e-10, SciPy=lambda a, out: linalg.lu_factor(a, check_finite=False)[0])
case("cdist3_dims", points(300, 3), "cdist_dims", **CDIST)
case("cdist16_dims", points(300, 16), "cdist_dims", **CDIST)
case("cdist128_dims", points(300, 128), "cdist_dims", **CDIST)
case(
    "cosine_f32",
    lambda: (real(f32, 256, 768), real(f32, 768), blank(f32, 256)),
    tolerance=1e-3,
    SimSIMD=lambda rows, q, out: simsimd.cdist(rows, q[None], metric="cosine"),
)
case("conv3", filtered(3), "conv2d", 1e-5, OpenCV=cv_valid)
case("conv7", filtered(7), "conv2d", 1e-5, OpenCV=cv_valid)
case(
    "blur_u8",
    lambda: (pixels(724, 1284), blank(u8, 720, 1280)),
    OpenCV=lambda a, out: cv2.GaussianBlur(a, (5, 5), 0)[2:-2, 2:-2],
)
case("transpose_1000", lambda: (real(f32, 1000, 1000), blank(f32, 1000, 1000)), "transpose", **TRANSPOSE)
case("transpose_1024", lambda: (real(f32, 1024, 1024), blank(f32, 1024, 1024)), "transpose", **TRANSPOSE)
case(
    "resize",
    lambda: (pixels(480, 640), blank(u8, 720, 1000)),
    tolerance=1,
    OpenCV=lambda a, out: cv2.resize(a, out.shape[::-1], out),
)
case(
    "sum_rows_4",
    lambda: (real(f32, 20_000, 4), blank(f32, 20_000)),
    "sum_rows",
    1e-6,
    NumPy=lambda a, out: a.sum(1, out=out),
    einsum=lambda a, out: np.einsum("ij->i", a, out=out),
)
case("csr_5", csr(20_000, 5), "csr_matvec", **CSR)
case("csr_100", csr(2000, 100), "csr_matvec", **CSR)
case("column_sum", lambda: (real(f64, 20_000, 4)[:, 1],), "total", **TOTAL)
case("fortran_matvec", lambda: (real(f32, 400, 400).T, real(f32, 400), blank(f32, 400)), "matvec", **MATMUL)
case("chain_50k", lambda: tuple(real(f64, 50_000) for _ in range(3)), "chain", **CHAIN)
case("chain_big", lambda: tuple(real(f64, BIG // 2) for _ in range(3)), "chain", **CHAIN)
case("total_big", lambda: (real(f64, BIG),), "total", **TOTAL)
case(
    "compact",
    lambda: (real(f32, 200_000), f32(0.5)),
    NumPy=lambda x, t: x[x > t],
    compress=lambda x, t: x.compress(x > t),
)
case(
    "find_byte",
    lambda: (ending(letters(100_000), 10), u8(10)),
    NumPy=lambda x, b: (x == b).argmax(),
    StringZilla=lambda x, b: sz.find(x.data, b"\n"),
)
case(
    "prefix_sum",
    lambda: (whole(i32, 0, 100, 50_000), blank(i32, 50_000)),
    NumPy=lambda x, out: x.cumsum(dtype=i32, out=out),
)
case("dtw", lambda: (real(f64, 300), real(f64, 300)), tolerance=1e-12)
case(
    "bincount",
    lambda: (pixels(200_000), blank(i64, 256)),
    NumPy=lambda x, out: np.bincount(x, minlength=256),
    OpenCV=lambda x, out: cv2.calcHist([x.reshape(200, -1)], [0], None, [256], [0, 256]),
)
case(
    "base64_encode",
    lambda: (pixels(96_000), placed(np.frombuffer(ALPHABET, u8)), blank(u8, 128_000)),
    binascii=lambda x, *_: binascii.b2a_base64(x, newline=False),
    pybase64=lambda x, *_: pybase64.b64encode(x),
)
case("range_matmul", square(256), **MATMUL)
case(
    "range_exp",
    lambda: (real(f32, 50_000), blank(f32, 50_000)),
    tolerance=1e-6,
    NumPy=np.exp,
    OpenCV=lambda x, out: cv2.exp(x[None], out[None]),
)
case("range_conv7", filtered(7), "range_conv2d", 1e-5, OpenCV=cv_valid)

COMMON = tuple(NEST_CASES)  # the rest have awkward sizes, and mostly no `foreach`

case("range_product", lambda: (real(f64, 157, 203), real(f64, 203, 311), blank(f64, 157, 311)), **MATMUL)
case("vecmat", lambda: (real(f64, 233), real(f64, 233, 417), blank(f64, 417)), **MATMUL)
case("range_matvec", lambda: (real(f64, 233, 417), real(f64, 417), blank(f64, 233)), **MATMUL)
case("column_means", lambda: (real(f32, 501, 333), blank(f32, 333)), "", 1e-5, NumPy=lambda a, out: a.mean(0, out=out))
case(
    "nearest_centre",
    lambda: (real(f64, 5003, 5), real(f64, 13, 5), blank(i32, 5003)),
    SciPy=lambda p, c, out: vq.vq(p, c, False)[0],
)
case("manhattan", points(311, 7), "", 1e-12, SciPy=lambda a, b, out: distance.cdist(a, b, "cityblock", out=out))
case(
    "row_norms",
    lambda: (real(f64, 20_011, 3), blank(f64, 20_011)),
    "",
    1e-12,
    NumPy=lambda a, out: np.sqrt(np.einsum("ij,ij->i", a, a), out=out),
)
case("first_beyond", lambda: (ending(real(f64, 50_021), -3), 2.0), NumPy=lambda x, limit: (abs(x) > limit).argmax())
case("common_prefix", lambda: (text := letters(70_001), ending(placed(text), 0)), NumPy=lambda a, b: (a != b).argmax())
case("nan_argmax", lambda: (real(f64, 50_021),), NumPy=np.argmax, Bottleneck=bn.nanargmax)
case("where_positive", lambda: (real(f64, 70_001),), NumPy=lambda x: np.flatnonzero(x > 0.7))
case("without_vowel", lambda: (letters(100_003),), Python=lambda text: text.tobytes().translate(None, b"ae"))
case(
    "running_max",
    lambda: (whole(i32, 0, 2**30, 50_021), blank(i32, 50_021)),
    NumPy=lambda x, out: np.maximum.accumulate(x, out=out),
)
case("log_likelihood", lambda: (real(f64, 20_011),), tolerance=1e-12, NumPy=lambda x: np.log(x).sum())
case("feedback", lambda: (real(f64, 5003), blank(f64, 5003)), tolerance=1e-12)
case("edit_distance", lambda: (letters(301), letters(353)))
case("gauss_seidel", lambda: (real(f64, 211, 307),), tolerance=1e-12)
case("symmetrise", lambda: (real(f64, 517, 517), blank(f64, 517, 517)), NumPy=lambda a, out: np.add(a, a.T, out=out))
case("transpose_bytes", lambda: (pixels(721, 1283), blank(u8, 1283, 721)), **TRANSPOSE)
case("fortran_add", lambda: tuple(real(f32, 203, 311).T for _ in range(3)), "add", NumPy=np.add)
case(
    "every_third",
    lambda: (real(f64, 60_000)[::3], blank(f64, 20_000)),
    "scale",
    NumPy=lambda x, out: np.multiply(x, 3, out),
)
case("hamming_bytes", lambda: (pixels(100_003), pixels(100_003)), SimSIMD=lambda a, b: simsimd.hamming(a, b, "bin8"))
case("histogram", lambda: (real(f64, 50_021), blank(i64, 97)), NumPy=lambda x, out: np.bincount((x * 97).astype(int)))
