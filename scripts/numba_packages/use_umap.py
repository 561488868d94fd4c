"""Calls UMAP's distances, and fits it in most of its modes. Its sdist has no tests."""

import inspect
import traceback
from contextlib import contextmanager

import numba
import numpy as np
import scipy.sparse

# A function that Numba inlines gets no argument types of its own, so it could not be measured.
njit = numba.njit
numba.njit = lambda *arguments, inline=None, **options: njit(*arguments, **options)

import umap  # noqa: E402
from umap import distances, sparse, validation  # noqa: E402

rng = np.random.default_rng(0)
labels = np.arange(300) % 3
data = (rng.random((300, 6)) + labels[:, None]).astype(np.float32)
thin = scipy.sparse.csr_matrix(data * (rng.random(data.shape) < 0.7))


@contextmanager
def going_on():
    try:
        yield
    except Exception:
        traceback.print_exc(limit=-1)


def pairs(length):
    for zeros in (0, 0.4):
        yield (rng.random((2, length)) * 0.4 * (rng.random((2, length)) >= zeros)).astype(np.float32)


LENGTHS = {"spherical_gaussian_energy": 3, "diagonal_gaussian_energy": 4, "gaussian_energy": 5}
for table in (distances.named_distances, distances.named_distances_with_gradients):
    for name, distance in table.items():
        for x, y in () if name in distances.DISCRETE_METRICS else pairs(LENGTHS.get(name, 2)):
            with going_on():
                distance(x, y)
for distance in (distances.categorical_distance, distances.ordinal_distance, distances.count_distance):
    with going_on():
        distance(3.0, 7.0)
for distance in (distances.levenshtein, distances.levenshtein_myers_ascii):
    with going_on():
        distance("kitten", "sitting")
for distance in sparse.sparse_named_distances.values():
    extra = [thin.shape[1]] * ("n_features" in inspect.signature(distance.py_func).parameters)
    for row in range(4):
        with going_on():
            distance(thin[row].indices, thin[row].data, thin[row + 9].indices, thin[row + 9].data, *extra)


def model(**options):
    return umap.UMAP(n_neighbors=8, n_epochs=12, **options)


with going_on():
    fitted = model(random_state=0).fit(data)
    fitted.inverse_transform(fitted.transform(data[:20] + 0.01))
with going_on():
    other = model(random_state=0).fit(data[:, :3])
    for combined in (lambda: fitted * other, lambda: fitted + other):
        combined()
with going_on():
    validation.trustworthiness_vector(data, fitted.embedding_, 5)
with going_on():
    fitted.update(data[:30] + 0.02)
for options in ({}, {"densmap": True}, {"output_metric": "haversine"}, {"umato": True}, {"compatibility_layout": True}):
    with going_on():
        model(**options).fit(data)
with going_on():
    model(random_state=0).fit(data, labels)
with going_on():
    model(random_state=0, target_metric="l2").fit(data, data[:, 0])
with going_on():
    large = (rng.random((3000, 6)) + (np.arange(3000) % 5)[:, None]).astype(np.float32)
    model(random_state=0).fit(large)
with going_on():
    relations = [{k: k for k in range(80)}]
    umap.AlignedUMAP(n_neighbors=8, n_epochs=12).fit([data[:100], data[:100] + 0.1], relations=relations)
