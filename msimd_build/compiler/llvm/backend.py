"""LLVM, set up for one target."""

import functools
import re
from typing import Literal

import llvmlite.binding as llvm

from msimd_build.compiler.llvm import workarounds
from msimd_build.compiler.llvm.listing import ModuleText
from msimd_build.compiler.machine import Machine
from msimd_build.targets import Target, llvm_features

# Which of LLVM's passes run. The "linear" ones take a time in proportion to the code.
Effort = Literal["all", "no vectorisers", "linear"]

# What LLVM may assume is fast. None of it adds an instruction to those that the target allows.
_X86_TUNING = (
    "+prefer-no-gather,-slow-unaligned-mem-16,-slow-unaligned-mem-32,"
    "+fast-variable-crosslane-shuffle,+fast-variable-perlane-shuffle"
)


@functools.cache
def _initialise() -> None:
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    llvm.initialize_native_asmparser()
    for option in workarounds.options():
        llvm.set_option("msimd", option)


class Backend:
    def __init__(self, target: Target, triple: str) -> None:
        _initialise()
        self.machine = Machine(target)
        self._triple = triple
        self._context = llvm.create_context()
        self._cpu = "x86-64" if self.machine.is_x86 else "generic" if target.arch == "aarch64" else ""
        self._features = llvm_features(target)
        self._generator = llvm.Target.from_triple(triple).create_target_machine(
            self._cpu, self._features, opt=2, reloc="pic", codemodel="small"
        )
        self._generator.set_asm_verbosity(True)

    def new_module(self, with_lines: bool = False) -> ModuleText:
        # LLVM's own refinement of an estimate gives NaN at 0 and infinity.
        attributes = 'nounwind uwtable "reciprocal-estimates"="none"'
        if self.machine.is_x86:
            bits = self.machine.vector_bits
            features = f"{self._features},{_X86_TUNING}"
            attributes += f' "target-features"="{features}" "tune-cpu"="generic"'
            attributes += f' "min-legal-vector-width"="{bits}" "prefer-vector-width"="{bits}"'
        elif "apple" in self._triple:
            attributes += ' "frame-pointer"="non-leaf"'  # the platform's ABI requires it
        return ModuleText(attributes, with_lines)

    def parse(self, code: str | bytes) -> llvm.ModuleRef:
        """Text or bitcode. Raises RuntimeError if it is malformed."""
        module = (llvm.parse_assembly if isinstance(code, str) else llvm.parse_bitcode)(code, self._context)
        module.triple, module.data_layout = self._triple, str(self._generator.target_data)
        module.verify()
        return module

    def retargeted(self, module: llvm.ModuleRef) -> str:
        """Without the CPU that its functions were first compiled for, which would override the target's."""
        return re.sub(r'"(?:target-cpu|target-features|tune-cpu)"="[^"]*"', '"msimd"', str(module))

    def optimise(self, code: str, effort: Effort = "all") -> llvm.ModuleRef:
        code, vectorise = workarounds.before_optimising(code), effort == "all"
        module = self._tidy(code) if effort == "linear" else self._run_passes(code, slp=vectorise, loops=vectorise)
        if workarounds.is_badly_vectorised(text := str(module), self.machine):
            text = str(module := self._run_passes(code, slp=vectorise, loops=False))
        safe = workarounds.after_optimising(text, self.machine)
        return module if safe == text else self.parse(safe)

    def _run_passes(self, code: str, *, slp: bool, loops: bool) -> llvm.ModuleRef:
        module = self.parse(code)
        options = llvm.create_pipeline_tuning_options(speed_level=2)
        options.slp_vectorization = slp
        options.loop_vectorization = loops  # for `range` loops; ours are marked as done
        builder = llvm.create_pass_builder(self._generator, options)
        builder.getModulePassManager().run(module, builder)
        return module

    def _tidy(self, code: str) -> llvm.ModuleRef:
        module, passes = self.parse(code), llvm.create_new_module_pass_manager()
        passes.add_sroa_pass()
        passes.add_simplify_cfg_pass()
        passes.add_loop_rotate_pass()
        passes.add_dead_code_elimination_pass()
        passes.run(module, llvm.create_pass_builder(self._generator, llvm.create_pipeline_tuning_options()))
        return module

    def assembly(self, module: llvm.ModuleRef) -> str:
        return str(self._generator.emit_assembly(module.clone()))  # code generation changes the module

    def object(self, module: llvm.ModuleRef) -> bytes:
        code = bytes(self._generator.emit_object(module.clone()))
        if not workarounds.needs_inspection(code, self.machine):
            return code
        assembly, text = self.assembly(module), str(module)
        if (safe := workarounds.after_generating(text, assembly)) != text:
            assembly = self.assembly(module := self.parse(safe))
            code = bytes(self._generator.emit_object(module))
        workarounds.refuse_miscompiled(assembly, self.machine)
        return code
