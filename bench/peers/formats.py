"""Writes ROWS events of ten columns into DIRECTORY in each format, and prints the sum of all values."""
import sys

import h5py
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as parquet

directory, rows = sys.argv[1], int(sys.argv[2])
matrix = np.random.default_rng(rows).standard_normal((rows, 10)).round(5)
columns = {f"x{index}": np.ascontiguousarray(matrix[:, index]) for index in range(10)}
frame = pl.DataFrame(columns)
frame.write_csv(f"{directory}/events.csv")
frame.write_ndjson(f"{directory}/events.jsonl")
with pa.output_stream(f"{directory}/events.csv.zst", compression="zstd") as stream, open(f"{directory}/events.csv", "rb") as text:
    stream.write(text.read())
np.savez(f"{directory}/events.npz", **columns)
parquet.write_table(pa.table({"x": pa.FixedSizeListArray.from_arrays(matrix.ravel(), 10)}), f"{directory}/arrays.parquet", use_dictionary=False)
with h5py.File(f"{directory}/columns.h5", "w") as file:
    for name, values in columns.items():
        file.create_dataset(name, data=values, chunks=True)
with h5py.File(f"{directory}/compound.h5", "w") as file:
    file["events"] = np.rec.fromarrays(columns.values(), names=list(columns))
print(matrix.sum())
