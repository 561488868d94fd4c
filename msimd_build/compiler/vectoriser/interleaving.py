"""Finds accesses such as `rgb[3 * i]`, `rgb[3 * i + 1]` and `rgb[3 * i + 2]`, which can share one wide access.

At any longer stride, loads of neighbours make up a tile.
"""

from dataclasses import dataclass, field

from msimd_build.compiler.analyses.polynomials import Polynomial
from msimd_build.compiler.analyses.uniformity import Uniformity
from msimd_build.compiler.cost import general as cost
from msimd_build.compiler.cost.targets import TILE_BYTES, is_interleaved
from msimd_build.compiler.ir import statements as s
from msimd_build.compiler.ir.memory import Access
from msimd_build.compiler.ir.walk import bodies, walk


@dataclass(eq=False)
class Group:
    """Loads, which may all run where the first does, or stores, which may all run where the last does."""

    access: Access
    position: Polynomial
    stride: int  # of a tile, only a limit
    stores: bool
    is_tile: bool = False
    members: dict[int, s.Load | s.Store] = field(default_factory=dict)  # by how far each lies past `access`

    def distance(self, access: Access) -> int | None:
        is_alike = access.pointer is self.access.pointer
        return (Polynomial.of(access.position()) - self.position).constant if is_alike else None

    def admits(self, distance: int) -> bool:
        places = [*self.members, distance]
        return distance not in self.members and max(places) - min(places) < self.stride

    def run_from(self, first: s.Load, length: int) -> list[s.Load]:
        """The loads of so many neighbours, if they are all there."""
        start = next(place for place, member in self.members.items() if member is first)
        run = [load for place in range(start, start + length) if isinstance(load := self.members.get(place), s.Load)]
        return run if len(run) == length else []

    def is_clear_of(self, access: Access) -> bool:
        """Whether no lane of the access can touch what the group does, or may come to."""
        if not access.origin.may_overlap(self.access.origin):
            return True
        distance = self.distance(access)
        if distance is None or self.is_tile:
            return False
        # A later load would move up past this store. Only the stores so far would move down past this load.
        return (
            all((distance - place) % self.stride for place in self.members) if self.stores else distance in self.members
        )


def groups(body: s.Body, uniformity: Uniformity) -> dict[s.Statement, Group]:
    """Among the statements of this list alone."""
    found: dict[s.Statement, Group] = {}
    growing: list[Group] = []
    for statement in body:
        if isinstance(statement, s.Pin | s.Let | s.Reduce):
            continue
        if not isinstance(statement, s.Load | s.Store):
            growing = []
            continue
        access, stores, stride = (
            Access.of(statement.address),
            isinstance(statement, s.Store),
            uniformity.stride(statement.address),
        )
        home = None
        is_tile = not is_interleaved(stride, access.element)
        if stride and not (is_tile and (stores or stride.constant in (0, 1, -1))):
            alike = ((group, group.distance(access)) for group in growing if group.stores == stores)
            fitting = (
                (group, distance) for group, distance in alike if distance is not None and group.admits(distance)
            )
            home, distance = next(
                fitting,
                (
                    Group(
                        access,
                        Polynomial.of(access.position()),
                        cost.LARGEST_TILE if is_tile else stride.constant,
                        stores,
                        is_tile,
                    ),
                    0,
                ),
            )
            home.members[distance] = statement
            found[statement] = home
        others = [group for group in growing[-16:] if group is not home]
        growing = [group for group in others if not (stores or group.stores) or group.is_clear_of(access)]
        growing += [home] if home else []
    return found


def tiled_loads(body: s.Body, uniformity: Uniformity) -> set[s.Statement]:
    """At any depth, those whose tiles are whole. The checks between them are taken to be hoisted."""
    lists = [body, *(inner for statement in walk(body) for inner in bodies(statement))]
    found = (groups([each for each in run if not isinstance(each, s.Check)], uniformity) for run in lists)
    tiles = ((load, group) for each in found for load, group in each.items() if group.is_tile)
    return {load for load, group in tiles if len(group.members) * group.access.element.bytes >= TILE_BYTES}
