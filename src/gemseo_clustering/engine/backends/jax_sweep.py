"""The sweep compiled by JAX, on all the local devices."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache, partial
from math import prod
from threading import Lock
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from gemseo_clustering.engine import distances, rules
from gemseo_clustering.engine.arrays import Array, Component, Sums, lift
from gemseo_clustering.engine.backends.sweep import (
    Shard,
    add_sums,
    sum_block,
)
from gemseo_clustering.engine.backends.threads import (
    block_size,
    count_cores,
    map_on_threads,
    split,
)
from gemseo_clustering.engine.powers import count_halvings
from gemseo_clustering.engine.precision import double_precision

_MAX_DEVICE_NUMBERS = 2**26
"""The most temporary numbers in a block on an accelerator: half a gigabyte."""

_COMPILER_OPTIONS: dict[str, Any] = {"xla_cpu_prefer_vector_width": 512}
if jax.__version_info__ >= (0, 10, 2):  # JAX 0.4 cannot parse this option.
    # The chunks keep every core busy, so sharing out a block only adds waits.
    _COMPILER_OPTIONS["xla_disable_hlo_passes"] = "cpu-parallel-task-assigner"


@cache
def _register(kind: type[Component]) -> None:
    """Make the numbers of a component arguments of the compiled code, not constants."""

    def flatten(component: Component) -> tuple[list[Any], tuple[Any, ...]]:
        fields = vars(component)
        constants = {
            name: value
            for name, value in fields.items()
            if isinstance(value, bool)
            or ("fuzzifier" in name and count_halvings(value) is not None)
        }
        names = tuple(name for name in fields if name not in constants)
        return [fields[name] for name in names], (names, tuple(constants.items()))

    def unflatten(layout: tuple[Any, ...], values: Any) -> Component:
        names, constants = layout
        return kind(**dict(zip(names, values, strict=True)), **dict(constants))

    jax.tree_util.register_pytree_node(kind, flatten, unflatten)


_registering = Lock()


class _Chunk(NamedTuple):
    """Blocks on a device. Their shape is fixed, so that any count compiles once."""

    lifted: Any

    weights: Any
    """``None`` for unweighted data, whose row of ones marks the padding with 0."""

    n_blocks: Any
    """How many of the blocks are in use."""


@partial(
    jax.tree_util.register_dataclass, data_fields=["vector"], meta_fields=["shapes"]
)
@dataclass(frozen=True)
class _PackedSums:
    """Sums end to end, as each array that leaves a device costs a wait of its own."""

    vector: Any
    shapes: tuple[tuple[int, ...], ...]

    def unpack(self) -> Sums:
        vector, fields = np.asarray(self.vector), []
        for shape in self.shapes:
            fields.append(vector[: prod(shape)].reshape(shape))
            vector = vector[prod(shape) :]
        return Sums(*fields)


@partial(jax.jit, compiler_options=_COMPILER_OPTIONS)
def _sum_chunk(
    chunk: _Chunk, centroids: Array, rule: rules.Rule, distance: distances.Distance
) -> _PackedSums:
    def sum_one(index: int) -> Sums:
        lifted = chunk.lifted[index]
        weights = lifted[-2] if chunk.weights is None else chunk.weights[index]
        return sum_block(jnp, lifted, weights, centroids, rule, distance)

    def add_one(index: int, total: Sums) -> Sums:
        return jax.tree.map(jnp.add, total, sum_one(index))

    # By default a GPU multiplies float32 matrices with 10 bits of mantissa.
    with jax.default_matmul_precision("highest"):
        zeros = jax.tree.map(jnp.zeros_like, jax.eval_shape(sum_one, 0))
        sums = jax.lax.fori_loop(0, chunk.n_blocks, add_one, zeros)
    vector = jnp.concatenate([field.ravel() for field in sums])
    return _PackedSums(vector, tuple(field.shape for field in sums))


def _aligned_empty(shape: tuple[int, ...], dtype: str) -> Array:
    """Allocate an array that JAX can use on a CPU without copying it."""
    n_bytes = prod(shape) * np.dtype(dtype).itemsize
    buffer = np.empty(n_bytes + 64, np.uint8)
    start = -buffer.ctypes.data % 64
    return buffer[start : start + n_bytes].view(dtype).reshape(shape)


def _list_devices() -> list[Any]:
    """Return the device that the user has made the default, or all the local ones."""
    default = jax.config.jax_default_device  # type: ignore[attr-defined]
    if default is None or isinstance(default, str):
        return jax.local_devices(backend=default)
    return [default]


class JaxSweep:
    """The sweep over chunks of the data, which devices and threads share out."""

    def __init__(
        self,
        shard: Shard,
        origin: Array,
        dtype: str = "float64",
        is_accelerated: bool | None = None,
    ) -> None:
        """Prepare the sweep; the data goes to the devices at the first call.

        Args:
            shard: The rows.
            origin: The point to subtract from them.
            dtype: The precision.
            is_accelerated: Whether to cut the data as suits a GPU rather than a CPU;
                by default, as suits the devices.
        """
        self._shard, self._origin, self._dtype = shard, origin, dtype
        self._devices = _list_devices()
        is_cpu = self._devices[0].platform == "cpu"
        self._is_accelerated = not is_cpu if is_accelerated is None else is_accelerated
        self._chunks: list[_Chunk] = []

    def _cut(self, n_temporaries: int) -> tuple[int, int, int]:
        """Return the samples in a block, the blocks in a chunk, and the workers."""
        n_samples, n_variables = self._shard.points.shape
        n_devices = len(self._devices)
        if not self._is_accelerated:
            # A block stays in a core's cache, and a chunk outweighs its dispatch.
            # XLA holds several times the temporaries that NumPy's formulas do.
            size = min(max(block_size(8 * n_temporaries), 512), 2048)
            size = min(size, block_size(n_temporaries)) // 16 * 16
            n_blocks = max(2**22 // (size * (n_variables + 6)), 1)
            return size, n_blocks, max(n_devices, count_cores())
        # An accelerator needs large blocks to be busy, and one chunk to be called once.
        share = -(-n_samples // n_devices)
        n_blocks = _round_up(-(-share * n_temporaries // _MAX_DEVICE_NUMBERS))
        return _round_up(-(-share // n_blocks)), n_blocks, n_devices

    def _load(self, n_temporaries: int) -> list[_Chunk]:
        shard, origin, dtype = self._shard, self._origin, self._dtype
        n_samples, n_variables = shard.points.shape
        size, n_blocks, n_workers = self._cut(n_temporaries)

        def load(task: tuple[int, slice]) -> _Chunk:
            index, rows = task
            lifted = _aligned_empty((n_blocks, n_variables + 2, size), dtype)
            n_rows = rows.stop - rows.start
            n_full, n_left = divmod(n_rows, size)
            # A few blocks at a time, so that each step finds them in the cache.
            for some in split(n_full, block_size(2 * n_variables) // size + 1):
                points = shard.points[
                    rows.start + some.start * size : rows.start + some.stop * size
                ]
                lift(points.reshape(-1, size, n_variables), origin, out=lifted[some])
            if n_left:
                lifted[n_full] = 0
                points = shard.points[rows.stop - n_left : rows.stop]
                lift(points, origin, out=lifted[n_full, :, :n_left])
            weights = None
            if shard.weights is not None:
                weights = np.zeros((n_blocks, size), dtype)
                weights.ravel()[:n_rows] = shard.weights[rows]
            chunk = _Chunk(lifted, weights, np.int32(n_full + bool(n_left)))
            with double_precision():
                return jax.device_put(chunk, self._devices[index % len(self._devices)])

        pieces = split(n_samples, n_blocks * size, n_workers)
        return map_on_threads(load, list(enumerate(pieces)))

    def __call__(
        self, centroids: Array, rule: rules.Rule, distance: distances.Distance
    ) -> Sums:
        """Return the sums over all the samples, for centered centroids."""
        if not self._chunks:
            self._chunks = self._load(
                distance.count_temporaries(*centroids.shape[::-1])
            )
        with _registering:
            _register(type(rule))
            _register(type(distance))
        model = jax.tree.map(
            lambda value: np.asarray(value, self._dtype), (centroids, rule, distance)
        )

        def sum_chunk(chunk: _Chunk) -> Sums:
            with double_precision():
                return _sum_chunk(chunk, *model).unpack()

        return add_sums(map_on_threads(sum_chunk, self._chunks))


def _round_up(count: int) -> int:
    """Round to 4 significant bits: few shapes to compile, and little padding."""
    step = 2 ** max(count.bit_length() - 4, 0)
    return -(-count // step) * step
