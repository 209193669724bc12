"""Reads tapeflow's .npy, .npz and .safetensors files, and writes their arrays again in every layout."""

import os

import numpy as np
import torch
from report import describe, describe_all, report
from safetensors.torch import load_file, save_file

LAYOUTS = {
    "plain": lambda array: array,
    "fortran": np.asfortranarray,
    "big-endian": lambda array: array.astype(array.dtype.newbyteorder(">")),
    "both": lambda array: array.astype(array.dtype.newbyteorder(">"), order="F"),
}


def describe_tensor(tensor):
    widened = tensor.float() if tensor.dtype == torch.bfloat16 else tensor
    return describe(widened.numpy()) | {"dtype": str(tensor.dtype).removeprefix("torch.")}


arrays, tensors = dict(np.load("ours.npz")), load_file("ours.safetensors")
read = {
    "ours.npz": describe_all(arrays),
    "compressed.npz": describe_all(np.load("compressed.npz")),
    "npy": describe_all({file.removesuffix(".npy"): np.load(f"npy/{file}") for file in os.listdir("npy")}),
    "ours.safetensors": {name: describe_tensor(tensor) for name, tensor in tensors.items()},
}

os.mkdir("theirs")
os.chdir("theirs")
for layout, arrange in LAYOUTS.items():
    arranged = {name: arrange(array) for name, array in arrays.items()}
    np.savez(f"{layout}.npz", **arranged)
    np.savez_compressed(f"{layout}-compressed.npz", **arranged)
for major in (1, 2, 3):
    with open(f"version-{major}.npy", "wb") as out:
        np.lib.format.write_array(out, arrays["float64"], (major, 0))
np.save("objects.npy", np.array([{"a": 1}]))
np.savez("objects.npz", fine=arrays["int8"], objects=np.array([None]))
np.save("records.npy", np.zeros(2, [("a", "f4"), ("b", "i4")]))
np.save("dates.npy", np.array(["2020-01-01"], "datetime64[D]"))
torch.save(tensors, "weights.pt")
save_file(tensors, "plain.safetensors", {"format": "pt"})

every_byte = torch.arange(256, dtype=torch.uint8)
narrow = {name: every_byte.clone().view(getattr(torch, name)) for name in ("float8_e4m3fn", "float8_e5m2")}
save_file(narrow, "float8.safetensors")
report("../arrays.json", {"read": read, "float8": {name: describe_tensor(x.float()) for name, x in narrow.items()}})
