"""Finds accesses such as `rgb[3 * i]`, `rgb[3 * i + 1]` and `rgb[3 * i + 2]`, which can share one wide access."""

from dataclasses import dataclass, field

from msimd_build.compiler.analyses.polynomials import Polynomial
from msimd_build.compiler.analyses.uniformity import Stride, Uniformity
from msimd_build.compiler.tree import statements as s
from msimd_build.compiler.tree.memory import Access
from msimd_build.compiler.tree.types import Type


def is_interleaved(stride: Stride, element: Type) -> bool:
    """Past this, the shuffles cost more than taking the lanes one by one."""
    return stride is not None and stride.constant in ((2, 3, 4, 8) if element.bits == 8 else (2, 3, 4))


@dataclass(eq=False)
class Group:
    """Loads, which may all run where the first does, or stores, which may all run where the last does."""

    access: Access
    position: Polynomial
    stride: int
    stores: bool
    members: dict[int, s.Load | s.Store] = field(default_factory=dict)  # by how far each lies past `access`

    def distance(self, access: Access) -> int | None:
        is_alike = access.pointer is self.access.pointer
        return (Polynomial.of(access.position()) - self.position).constant if is_alike else None

    def admits(self, distance: int) -> bool:
        places = [*self.members, distance]
        return distance not in self.members and max(places) - min(places) < self.stride

    def is_clear_of(self, access: Access) -> bool:
        """Whether no lane of the access can touch what the group does, or may come to."""
        if not access.origin.may_overlap(self.access.origin):
            return True
        distance = self.distance(access)
        if distance is None:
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
        if stride and is_interleaved(stride, access.element):
            alike = ((group, group.distance(access)) for group in growing if group.stores == stores)
            fitting = (
                (group, distance) for group, distance in alike if distance is not None and group.admits(distance)
            )
            home, distance = next(fitting, (Group(access, Polynomial.of(access.position()), stride.detail, stores), 0))
            home.members[distance] = statement
            found[statement] = home
        others = [group for group in growing[-16:] if group is not home]
        growing = [group for group in others if not (stores or group.stores) or group.is_clear_of(access)]
        growing += [home] if home else []
    return found
