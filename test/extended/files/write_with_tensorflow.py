"""Writes kinds of checkpoint and SavedModel that the quick tests' fixtures lack, and says what each holds."""

import os

import keras
import numpy as np
import tensorflow as tf
from report import describe_all, report
from tensorflow.python.saved_model import fingerprinting_utils

# The fingerprint file is optional, and writing it segfaults in conda-forge's 2.19.1.
fingerprinting_utils.write_fingerprint = lambda directory: None
keras.utils.set_random_seed(0)
rng, v1 = np.random.default_rng(0), tf.compat.v1
checkpoints, models = {}, {}


def draw(*shape):
    return rng.standard_normal(shape).astype("float32")


def sample(dtype):
    if dtype == "string":
        return np.array([b"", "é".encode(), b"x" * 300, b"a b"], object).reshape(2, 2)
    return (rng.integers(0, 100, (4, 3)) * (1 + 2j if "complex" in dtype else 1)).astype(dtype)


def note_checkpoint(path):
    reader = tf.train.load_checkpoint(path)
    names = reader.get_variable_to_shape_map().keys() - {"_CHECKPOINTABLE_OBJECT_GRAPH"}
    checkpoints[path] = describe_all({name: reader.get_tensor(name) for name in names})


def note_model(directory, **calls):
    model = tf.saved_model.load(directory)
    models[directory] = {}
    for name, inputs in calls.items():
        outputs = model.signatures[name](**{key: tf.constant(x) for key, x in inputs.items()})
        outputs = {key: y.numpy() for key, y in outputs.items()}
        models[directory][name] = {"inputs": describe_all(inputs), "outputs": describe_all(outputs)}


def name_based(directory, dtypes, parts=1, **options):
    os.mkdir(directory)
    # A sharded saver writes a file for each device.
    two_devices = v1.ConfigProto(device_count={"CPU": 2}, allow_soft_placement=True)
    values = {f"scope/{dtype}": sample(dtype) for dtype in dtypes}
    with tf.Graph().as_default(), v1.Session(config=two_devices) as session:
        for index, (name, value) in enumerate(values.items()):
            with tf.device(f"/cpu:{index % 2}"):
                partitioner = v1.fixed_size_partitioner(parts) if parts > 1 else None
                v1.get_variable(name, initializer=tf.constant(value), partitioner=partitioner)
        session.run(v1.global_variables_initializer())
        v1.train.Saver(**options).save(session, os.path.abspath(f"{directory}/model.ckpt"), global_step=7)
    checkpoints[directory] = describe_all(values)


def object_based():
    dtypes = "float16 bfloat16 float32 float64 complex64 complex128 bool string".split()
    dtypes += [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
    tf.train.Checkpoint(**{dtype: tf.Variable(sample(dtype)) for dtype in dtypes}).save("every-dtype/ckpt")
    note_checkpoint("every-dtype")


def with_keras():
    layers = [keras.layers.Conv2D(2, 3), keras.layers.BatchNormalization(), keras.layers.Flatten(), keras.layers.Dense(3)]
    model = keras.Sequential([keras.Input((5, 5, 1), name="image"), *layers])
    model.compile("adam", "mse")
    model.train_on_batch(draw(4, 5, 5, 1), draw(4, 3))
    tf.train.Checkpoint(model=model, optimizer=model.optimizer).save("keras/ckpt")
    note_checkpoint("keras")
    model.export("keras-model", verbose=False)
    note_model("keras-model", serving_default={"image": draw(3, 5, 5, 1)})


def with_table():
    with open("words.txt", "w", encoding="utf-8") as out:
        out.write("shoe\nété\nhat\n")
    model = tf.Module()
    lines = tf.lookup.TextFileIndex
    words = tf.lookup.TextFileInitializer("words.txt", tf.string, lines.WHOLE_LINE, tf.int64, lines.LINE_NUMBER)
    model.table, model.vectors = tf.lookup.StaticHashTable(words, 3), tf.Variable(draw(4, 2))

    @tf.function(input_signature=[tf.TensorSpec([None], tf.string)])
    def embed(words):
        ids = model.table.lookup(words)
        return {"ids": ids, "vectors": tf.gather(model.vectors, ids)}

    @tf.function(input_signature=[tf.TensorSpec([], tf.int32)])
    def power(times):
        x = model.vectors[0]
        for _ in tf.range(times):
            x *= model.vectors[1]
        return {"x": x, "text": tf.strings.as_string(times)}

    tf.saved_model.save(model, "table-model", signatures={"embed": embed, "power": power})
    os.remove("words.txt")
    note_model("table-model", embed={"words": np.array(["hat", "été", "sock"])}, power={"times": np.int32(3)})


def with_session():
    with tf.Graph().as_default(), v1.Session() as session:
        x = v1.placeholder(tf.float32, [None, 3])
        y = x @ v1.get_variable("w", initializer=draw(3, 2), use_resource=False)
        session.run(v1.global_variables_initializer())
        v1.saved_model.simple_save(session, "session-model", {"x": x}, {"y": y})
    note_model("session-model", serving_default={"x": draw(5, 3)})


V1_DTYPES = "float16 float32 float64 complex64 complex128 int8 int16 int32 int64 uint8 bool string".split()
name_based("v1-dtypes", V1_DTYPES, write_version=1)
name_based("v1-partitioned", ["float32", "int64"], parts=2, write_version=1)
name_based("v1-sharded", ["float32", "int64"], write_version=1, sharded=True)
name_based("v2-sharded-partitioned", ["float32", "int64"], parts=3, sharded=True)
object_based()
with_keras()
with_table()
with_session()
report("written.json", {"checkpoints": checkpoints, "models": models})
