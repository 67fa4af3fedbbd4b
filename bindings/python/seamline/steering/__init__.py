"""The client that watches and steers a running job, and the types of its answers.
`seamline.connect` makes one.

    with seamline.connect("out") as run:
        run.set("fluid.inflow", 12.0)
        run.step(10)
        pressure = run.get("fluid.pressure")
"""

from ._fields import Reading, Selection
from ._records import (
    Addresses,
    Applied,
    Block,
    Box,
    Event,
    Field,
    Group,
    Link,
    Report,
    Reported,
    Status,
    Times,
    Wait,
)
from ._run import Run

__all__ = [
    "Addresses",
    "Applied",
    "Block",
    "Box",
    "Event",
    "Field",
    "Group",
    "Link",
    "Reading",
    "Report",
    "Reported",
    "Run",
    "Selection",
    "Status",
    "Times",
    "Wait",
]
