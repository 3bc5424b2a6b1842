"""Saves a CSV file in another format, with the library's defaults.

usage: convert.py FILE.csv TARGET.parquet|.feather|.npy
"""
import sys

import pyarrow.csv
import pyarrow.feather
import pyarrow.parquet

source, target = sys.argv[1:]
table = pyarrow.csv.read_csv(source)
if target.endswith(".npy"):
    import numpy as np

    np.save(target, table.to_pandas().to_records(index=False, column_dtypes={"class": "U4"}))
else:
    (pyarrow.parquet.write_table if target.endswith(".parquet") else pyarrow.feather.write_feather)(table, target)
