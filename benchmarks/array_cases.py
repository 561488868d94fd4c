"""The input of each kernel in kernels/arrays.py. None of them changes its arguments."""

from typing import Any

import numpy as np

N = 200_000


def arguments() -> dict[str, tuple[Any, ...]]:
    random = np.random.default_rng(0)

    def normal(*shape: int, dtype: type = np.float64) -> Any:
        return random.standard_normal(shape).astype(dtype)

    square = normal(300, 300)
    return {
        "jacobi": (normal(200, 200), 20),
        "heat_3d": (normal(64, 64, 64),),
        "wave": (normal(2000), 200),
        "life": (random.integers(0, 2, (512, 512), np.uint8),),
        "edges": (normal(512, 512, dtype=np.float32),),
        "standardise": (normal(N),),
        "standardise_columns": (normal(4000, 50),),
        "softmax_rows": (normal(500, 400, dtype=np.float32),),
        "rescale": (normal(N, dtype=np.float32),),
        "arc_distance": tuple(random.uniform(-1, 1, N // 4) for _ in range(4)),
        "rosenbrock": (normal(N),),
        "moving_mean": (normal(N), 50),
        "distances": (normal(300, 3), normal(300, 3)),
        "nearest_centre": (normal(2000, 32, dtype=np.float32), normal(16, 32, dtype=np.float32)),
        "density": (normal(200), normal(1000)),
        "without_outliers": (normal(N),),
        "threshold": (normal(N, dtype=np.float32), np.float32(0.1)),
        "huber": (normal(N), normal(N)),
        "peaks": (normal(N),),
        "springs": (normal(N // 10), random.integers(0, N // 10, N), random.integers(0, N // 10, N)),
        "conjugate_gradients": (square @ square.T + 300 * np.eye(300), normal(300), 30),
        "logistic_regression": (normal(2000, 30), random.integers(0, 2, 2000).astype(np.float64), 20),
        "kepler": (random.uniform(0, 6, N // 10), 0.3),
        "gravity": (normal(100, 3),),
        "lorenz": (5000,),
        "sort": (normal(N),),
        "ranks": (normal(N),),
        "median_deviation": (normal(N),),
        "bin_counts": (normal(N), np.sort(normal(255))),
        "merge_cost": (random.uniform(1, 2, N // 10),),
    }
