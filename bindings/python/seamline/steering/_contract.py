"""The hub's messages and calls, made from the descriptor set that the wheel was built with.
They have a pool of their own, so that a client generated from the same contract can share the
process."""

from importlib.resources import files
from typing import Any, TypeAlias

import numpy as np
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

from .._arrays import DTYPES

Message: TypeAlias = Any

_POOL: Any = descriptor_pool.DescriptorPool()
_DESCRIPTORS = files(__package__).joinpath("steering.binpb").read_bytes()
for _file in descriptor_pb2.FileDescriptorSet.FromString(_DESCRIPTORS).file:
    _POOL.Add(_file)

SERVICE = _POOL.FindServiceByName("seamline.v1.Steering")
DATA_TYPES: dict[int, np.dtype[Any]] = {
    value.number: DTYPES[value.name.removeprefix("DATA_TYPE_").lower()].newbyteorder("<")
    for value in _POOL.FindEnumTypeByName("seamline.v1.DataType").values
    if value.number
}


def message_class(name: str) -> Any:
    """The class of a message, by its name in the contract."""
    return message_factory.GetMessageClass(_POOL.FindMessageTypeByName(f"seamline.v1.{name}"))


def encode_param(name: str, value: object) -> dict[str, Any]:
    """The fields of the `Value` for a parameter."""
    if isinstance(value, (np.ndarray, np.generic)):
        value = value.tolist()
    if isinstance(value, (list, tuple)):
        return {"list": {"items": [encode_param(name, item) for item in value]}}
    for kind, field in ((bool, "flag"), (int, "integer"), (float, "real"), (str, "text")):
        if isinstance(value, kind):
            return {field: value}
    raise TypeError(f"{name} takes a flag, a number, text or a list, not a {type(value).__name__}")


def decode_param(value: Message) -> Any:
    """A `Value` as a bool, an int, a float, a str or a list of those."""
    kind = value.WhichOneof("kind")
    return list(map(decode_param, value.list.items)) if kind == "list" else getattr(value, kind)
