"""Tells the tests what Python sees, in the form of their `described`."""

import json
import math

import numpy as np


def number(value):
    return value if math.isfinite(value) else {"nonFinite": json.dumps(value)}


def describe(array):
    array = np.asarray(array)
    dtype, items = array.dtype.name, array.reshape(-1).tolist()
    if array.dtype.kind in "OSU":
        dtype, data = "string", [item.decode() if isinstance(item, bytes) else item for item in items]
    elif dtype.endswith("int64"):
        data = [str(item) for item in items]
    elif array.dtype.kind == "c":
        data = [number(part) for item in items for part in (item.real, item.imag)]
    else:
        data = [number(item) for item in items]
    return {"dtype": dtype, "shape": list(array.shape), "data": data}


def describe_all(arrays):
    return {name: describe(array) for name, array in arrays.items()}


def report(name, findings):
    with open(name, "w", encoding="utf-8") as out:
        json.dump(findings, out)
