"""Gives an extension its loader, once all the project's other binaries have been linked."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from msimd_build.backends.setuptools.reporting import built, note
from msimd_build.build import Build, Plan, execute, variant_path
from msimd_build.build.delivery import remove_other_variants
from msimd_build.build.linked_modules import file_linking_to, note_on_linked, plan_ordinary
from msimd_build.build.multiversion import plan_extension
from msimd_build.targets import Target


class PendingLoader:
    def __init__(
        self,
        build: Build,
        name: str,
        linked: Mapping[Target, Path],
        output: Path,
        editable_sources: Sequence[str] | None,
    ) -> None:
        """Delivers the variants, and for now an ordinary module, against which another may be linked."""
        self.build, self.name, self._output = build, name, output
        self.plan, self._notes = plan_extension(build, name, linked, output, editable_sources)
        execute(self.plan + plan_ordinary(build, name, linked, output))
        self._as_linked = output.read_bytes()

    def settle(self, files: Iterable[Path]) -> bool:
        """Whether the module has got its loader. It keeps its file as it is if one of these links against it."""
        if user := file_linking_to(self._output, files):
            advice = f"leave {self.name} out of `extensions`"
            note(note_on_linked(self.build, self.name, user.name.partition(".")[0], advice))
            remove_other_variants(self._output, ())
            return False
        if not self._output.exists() or self._output.read_bytes() != self._as_linked:
            note(f"{self.name}: what the project did to {self._output.name} after linking does not reach the variants")
        execute(Plan(products={self._output: self.plan.products[self._output]}))
        for_loader = (each for each in self.build.targets if variant_path(self._output, each) in self.plan.products)
        note(*self._notes)
        built(self.name, for_loader)
        return True
