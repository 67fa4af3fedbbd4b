"""The calls of a block that use its GPU."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from ._device import Device, stream_handle
from ._kernels import Fields, Names, Numbers, kernel

if TYPE_CHECKING:
    from . import _native


class GpuCounts(NamedTuple):
    """What Seamline has had this rank's GPU do so far."""

    launches: int
    uploads: int
    """Copies of a field from the host."""
    downloads: int
    """Copies of a field to the host."""


class GpuCalls:
    """A part of `Block`."""

    _native: _native.Block
    _stream: object

    def allocate_on(self, device: Device) -> None:
        """Chooses where later fields over grids and points are allocated, unless they say."""
        self._native.allocate_on(device)

    def set_stream(self, stream: object) -> None:
        """Names the CUDA stream on which the solver uses its fields, and keeps it alive.

        Seamline then queues its work there. Until then, or after `None`, it waits for the whole
        GPU before it touches memory that the solver can reach, and for its own work afterwards.

        Args:
            stream: A CuPy or PyTorch stream, an object with `__cuda_stream__`, or an integer.
        """
        self._native.set_stream(None if stream is None else stream_handle(stream))
        self._stream = stream

    def parallel_for(
        self,
        body: str,
        *,
        write: Fields = None,
        overwrite: Fields = None,
        read: Fields = None,
        values: Numbers = None,
        options: Numbers = None,
        prelude: str | None = None,
    ) -> None:
        """Queues CUDA C for every valid item, in one launch for all of this rank's patches.

        The items are those of the first field, taking the keywords in the order below.

        Args:
            body: It knows `i`, `j`, `k`, `zone`, `patch` and `part`, and a field as
                `u(i, j, component)`, with an index for each of its axes.
            write: What it reads and writes: a field, a list of them, or a dict that renames them.
            overwrite: Fields whose old values, ghosts included, are no longer needed.
            read: Fields that it only reads.
            values: Numbers by name, each a `double`, `long long` or `bool` as its type says.
            options: Likewise, but compiled in: each value makes a kernel of its own.
            prelude: Code that goes before the body, such as functions. It sees the options.
        """
        fields = {"write": write, "overwrite": overwrite, "read": read}
        numbers = {"values": values, "options": options}
        self._native.parallel_for(kernel(body, prelude, fields, numbers, {}))

    def reduce(
        self,
        body: str,
        *,
        read: Fields,
        sum: Names = (),
        min: Names = (),
        max: Names = (),
        values: Numbers = None,
        options: Numbers = None,
        prelude: str | None = None,
    ) -> dict[str, float]:
        """As `parallel_for`, once for each item on all ranks, and gives results by name. Collective.

        `sum`, `min` and `max` each take a name or a list of names, to which the body gives terms
        with `name.add(x)`. The bits do not depend on the number of ranks.
        """
        numbers = {"values": values, "options": options}
        results = {"sum": sum, "min": min, "max": max}
        described = kernel(body, prelude, {"read": read}, numbers, results)
        names = [name for keyword, name, _ in described[2] if keyword in results]
        return dict(zip(names, self._native.reduce(described)))

    def check_kernel(
        self,
        body: str,
        *,
        write: Fields = None,
        overwrite: Fields = None,
        read: Fields = None,
        sum: Names = (),
        min: Names = (),
        max: Names = (),
        values: Numbers = None,
        options: Numbers = None,
        prelude: str | None = None,
    ) -> None:
        """Only compiles a loop or a reduction. That needs NVRTC, but no GPU or fields on one."""
        fields = {"write": write, "overwrite": overwrite, "read": read}
        numbers = {"values": values, "options": options}
        results = {"sum": sum, "min": min, "max": max}
        self._native.check_kernel(kernel(body, prelude, fields, numbers, results))

    def gpu_counts(self) -> GpuCounts:
        """The kernels launched and the fields copied so far. It is an error without a GPU."""
        return GpuCounts(*self._native.gpu().counts())
