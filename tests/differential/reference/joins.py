"""Where paths meet, each variable takes the join of its types, and its value is converted on the way in."""

import contextlib

from differential.reference.arithmetic import IllTyped
from differential.reference.values import converter, joined


class Join:
    def __init__(self):
        self.paths = []  # each one's variables, their types, and the conversions that `settle` finds for it
        self.waiting = []  # lanes that have come by `break` or `continue`

    def path(self, scope):
        """The step that takes lanes from this point of the program to the join."""
        conversions = []
        if scope.types is not None:
            self.paths.append((scope.variables, dict(scope.types), conversions))

        def run(lanes):
            for variable, function in conversions:
                variable.write(lanes, list(map(function, variable.read(lanes))))
            return lanes

        return run

    def types(self, *earlier):
        """A variable that is not set on all paths, or whose types do not join, cannot be read afterwards."""
        states = [*earlier, *(types for _, types, _ in self.paths)]
        if not states:
            return None
        result = {}
        for name, first in states[0].items():
            types = [state.get(name) for state in states]
            with contextlib.suppress(IllTyped):
                result[name] = first if all(type is first for type in types) else joined(types)
        return result

    def settle(self, result):
        for variables, types, conversions in self.paths:
            changed = [name for name in result if types[name] is not result[name]]
            pairs = [(variables[name], converter(types[name], result[name])) for name in changed]
            conversions[:] = [(variable, function) for variable, function in pairs if function]
        return result
