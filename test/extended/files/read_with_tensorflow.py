"""Reads what tapeflow wrote in the working directory, and saves a checkpoint of its own beside tapeflow's."""

import os

import numpy as np
import tensorflow as tf
from report import describe_all, report


def every_dtype():
    newest = tf.train.latest_checkpoint("été 1")
    dtypes = [name.split("/")[1] for name, _ in tf.train.list_variables(newest) if name.startswith("tensors/")]
    tensors = {dtype: tf.Variable(tf.zeros([2, 3], dtype)) for dtype in dtypes}
    tf.train.Checkpoint(tensors=tensors).restore(newest).assert_consumed()
    return {"newest": newest, "tensors": describe_all({name: x.numpy() for name, x in tensors.items()})}


def objects():
    model = tf.Module()
    model.layers = [{"w": tf.Variable([0.0, 0.0])} for _ in range(2)]
    odd, shared, step = {"a/b.c": tf.Variable(0.0)}, tf.Variable(0.0), tf.Variable(0, dtype=tf.int64)
    state = tf.train.Checkpoint(model=model, odd=odd, encoder=shared, decoder=shared, step=step)
    manager = tf.train.CheckpointManager(state, "objects", max_to_keep=1)
    found = list(tf.train.get_checkpoint_state("objects").all_model_checkpoint_paths)
    state.restore(manager.latest_checkpoint).assert_consumed()
    values = [x.numpy().tolist() for x in (model.layers[0]["w"], model.layers[1]["w"], odd["a/b.c"], shared, step)]
    step.assign_add(100)
    return {"found": found, "values": values, "saved": manager.save()}


def training_run():
    reader = tf.train.load_checkpoint("run")
    names = [name for name in reader.get_variable_to_shape_map() if not name.startswith("_")]
    return describe_all({name: reader.get_tensor(name) for name in names})


def serve(directory):
    model = tf.saved_model.load(f"{directory}/model")
    run = model.signatures["serving_default"]
    outputs = {}
    for file in os.listdir(f"{directory}/inputs"):
        inputs = {name: tf.constant(array) for name, array in np.load(f"{directory}/inputs/{file}").items()}
        outputs[file] = describe_all({name: y.numpy() for name, y in run(**inputs).items()})
    return outputs


report(
    "read.json",
    {
        "everyDType": every_dtype(),
        "objects": objects(),
        "run": training_run(),
        "models": {name: serve(f"models/{name}") for name in os.listdir("models")},
    },
)
