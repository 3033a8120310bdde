"""An op over a chunked array, with Dask and with xarray. Needs `pip install dask xarray`.

python examples/chunked.py
"""

import dask.array as da
import numpy as np
import xarray as xr

from glsl_dsl import op

# The Magnus formula's constants for water.
B, C = 17.62, 243.12


@op
def dew_point(celsius, humidity):
    gamma = np.log(humidity / 100) + B * celsius / (C + celsius)
    return C * gamma / (B - gamma)


def main():
    random = da.random.default_rng(0)
    shape, chunks = (48, 180, 360), (12, 90, 360)
    celsius = random.uniform(-20, 40, shape, chunks=chunks).astype(np.float32)
    humidity = random.uniform(5, 100, shape, chunks=chunks).astype(np.float32)

    # Each chunk is one call. On a cluster, each worker runs it on a device of its own.
    dew = da.map_blocks(dew_point, celsius, humidity, dtype=np.float32)

    gamma = da.log(humidity / 100) + B * celsius / (C + celsius)
    difference = abs(dew - C * gamma / (B - gamma)).max().compute()
    print(f"{dew.npartitions} chunks, at most {difference:.1e} degrees from NumPy")
    assert difference < 1e-3

    axes = ("hour", "latitude", "longitude")
    labelled = xr.apply_ufunc(
        dew_point,
        xr.DataArray(celsius, dims=axes),
        xr.DataArray(humidity, dims=axes),
        dask="parallelized",
        output_dtypes=[np.float32],
    )
    print("mean by hour:", labelled.mean(["latitude", "longitude"]).values[:4].round(2))


if __name__ == "__main__":
    main()
