"""The calls of a block that serve its links: custom maps and transfers, and manual exchanges."""

from __future__ import annotations

import weakref
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from numpy.typing import ArrayLike

from ._arrays import Lender, Patch
from ._maps import Donors, Sites, decode_sites, encode_donors, encode_rows, encode_sites
from ._values import check_callable

if TYPE_CHECKING:
    from . import _native


class Traffic(NamedTuple):
    """What one link brings to this rank from one other in each exchange, and by which route."""

    link: str
    route: str
    bytes: int


class LinkCalls:
    """A part of `Block`."""

    _native: _native.Block
    _lenders: weakref.WeakValueDictionary[int, Lender]

    def map(self, name: str, function: Callable[[Sites], Donors | Sequence[Donors]]) -> None:
        """Registers the function behind `map = { custom = name }`. It runs only while planning.

        It gets many sites of the target at once and gives their donors. Of a list of `Donors`,
        the first whose `where` holds for a site counts.
        """

        def answer(rows: bytes) -> _native.Donors:
            sites = decode_sites(rows)
            return encode_donors(function(sites), len(sites))

        check_callable("map", name, function)
        self._native.map(name, answer)

    def map_table(self, name: str, sites: Sites, donors: Donors | Sequence[Donors]) -> None:
        """As `map`, from a table of sites and their donors. Each rank gives any share of it."""
        self._native.map_table(name, encode_sites(sites), encode_donors(donors, len(sites)))

    def map_rows(
        self, name: str, targets: ArrayLike, sources: ArrayLike, weights: ArrayLike
    ) -> None:
        """As `map`, from weighted rows: each entry adds its weight times its source to its target.

        Each rank gives any share of the entries. An item is a point's id, or a grid's nth item from
        0, with `i` running fastest, zone by zone. After the start, new rows wait for `replan`.
        """
        self._native.map_rows(name, *encode_rows(targets, sources, weights))

    def replan(self, link: str) -> None:
        """Has the link of this name take new positions, masks, areas or rows.

        It takes those of both blocks at its next exchange. One call on any rank of either is enough.
        """
        self._native.replan(link)

    def transfer(self, name: str, function: Callable[[Patch, Patch], object]) -> None:
        """Registers the function behind `transfer = { custom = name }`, in the target's block.

        At each exchange `function(source, target)` is called box by box, and writes
        `target.array`. `source.array` is read-only: unconverted, but on the target's indices.
        """
        lenders = self._lenders

        def apply(source: _native.Raw, target: _native.Raw) -> None:
            lender = lenders.get(target["storage"].key)
            patch = Patch(target, () if lender is None else lender.arrays)
            result = function(Patch(source, ()), patch)
            if result is not None and result is not patch.array:
                raise TypeError(f"transfer {name} must write target.array, not return values")

        check_callable("transfer", name, function)
        self._native.transfer(name, apply)

    def exchange(self, name: str) -> None:
        """Fires the manual links of this name. Collective."""
        self._native.exchange(name)

    def start_exchange(self, name: str) -> None:
        """Sends the sources of the manual links of this name, as they stand. Collective."""
        self._native.start_exchange(name)

    def finish_exchange(self, name: str) -> None:
        """Writes the targets of the exchange that was started. Collective."""
        self._native.finish_exchange(name)

    def traffic(self) -> list[Traffic]:
        """What each link brings to this rank in one exchange, and by which route."""
        return [Traffic(*entry) for entry in self._native.traffic()]
