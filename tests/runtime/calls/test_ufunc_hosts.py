"""The libraries that take over a ufunc's call, through `__array_ufunc__` or `__array_wrap__`."""

import sys

import dask.array
import numpy as np
import pandas
import pytest
import xarray
from numpy.testing import assert_array_equal

P = np.random.default_rng(0).random((6, 4))


@pytest.fixture(autouse=True)
def importable(ufuncs, monkeypatch):
    monkeypatch.setitem(sys.modules, "ufuncs", ufuncs)


def test_pandas(ufuncs):
    frame = pandas.DataFrame(P, index=list("abcdef"))
    pandas.testing.assert_frame_equal(ufuncs.logit(frame), pandas.DataFrame(ufuncs.logit(P), index=frame.index))
    aligned = ufuncs.mix(frame[0], frame[1][::-1])
    assert_array_equal(aligned[frame.index], ufuncs.mix(P[:, 0], P[:, 1]))
    assert ufuncs.logit(pandas.array([0.5, None], "Float64")).tolist() == [0, pandas.NA]


def test_xarray(ufuncs):
    data = xarray.DataArray(P, dims=("time", "place"))
    xarray.testing.assert_identical(ufuncs.mix(data, data.T), data.copy(data=ufuncs.mix(P, P)))
    for each in (data, data.chunk(place=2)):
        along = xarray.apply_ufunc(ufuncs.distance, each, 2 * each, input_core_dims=[["time"]] * 2, dask="parallelized")
        assert_array_equal(along, ufuncs.distance(P.T, 2 * P.T))


def test_dask(ufuncs):
    lazy = dask.array.from_array(P, chunks=(2, 4))
    assert isinstance(ufuncs.logit(lazy), dask.array.Array)
    assert_array_equal(ufuncs.logit(lazy).compute(), ufuncs.logit(P))
    assert_array_equal(ufuncs.distance(lazy, P[0]).compute(), ufuncs.distance(P, P[0]))


def test_masked_arrays_keep_their_masks(ufuncs):
    masked = np.ma.masked_greater(P, 0.5)
    result = ufuncs.mix(masked, P[0])
    assert_array_equal(result.mask, masked.mask)
    assert_array_equal(result.compressed(), ufuncs.mix(P, P[0])[P <= 0.5])
