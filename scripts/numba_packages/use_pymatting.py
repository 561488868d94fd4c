"""Calls PyMatting's algorithms on a made-up picture. Its own tests need pictures that its sdist lacks."""

import numpy as np
import pymatting as pm
from pymatting.util.distance import distance_transform

rng = np.random.default_rng(0)
rows, columns = np.mgrid[:48, :56]
radius = np.hypot(rows - 20, columns - 24)
alpha = np.clip((14 - radius) / 5, 0, 1)
noise = 0.2 * rng.random((48, 56, 3))
image = alpha[..., None] * [0.8, 0.3, 0.1] + (1 - alpha[..., None]) * [0.1, 0.4, 0.7] + noise
trimap = np.where(radius < 7, 1.0, np.where(radius > 16, 0.0, 0.5))

for method in ("cf", "knn", "lbdm", "lkm", "rw", "sm"):
    getattr(pm, f"estimate_alpha_{method}")(image, trimap)
pm.estimate_alpha_cf(image, trimap, preconditioner=lambda matrix: pm.ichol(matrix, max_nnz=100_000))
pm.estimate_foreground_ml(image, alpha)
pm.estimate_foreground_cf(image, alpha)
for mode in ("valid", "same", "full"):
    pm.boxfilter(alpha, 3, mode)
distance_transform(trimap == 1)
points = rng.random((500, 4), np.float32)
pm.KDTree(points).query(points[:50], 5)
