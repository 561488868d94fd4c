"""Writes the tables from which the runtime makes a module's ufuncs."""

from collections.abc import Iterator, Sequence

from msimd_build.compiler.interface import Kernel, Specialisation, Ufunc
from msimd_build.glue.c_text import array, number, string_literal, struct
from msimd_build.glue.kernel_tables import specialisation


def definitions(kernels: Sequence[Kernel], name: str) -> Iterator[str]:
    """Defines an array of `msimd_ufunc` of that name, if there are any. All its other C names start with that."""
    if not kernels:
        return
    yield f"static msimd_ufunc {name}[{len(kernels) + 1}];"
    for index, kernel in enumerate(kernels):
        loops, own = kernel.specialisations, f"{name}_{index}"
        yield f"static const msimd_loop {own}[] = {{{', '.join(_loop(each, f'&{name}[{index}]') for each in loops)}}};"
        yield f"static void *const {own}_data[] = {{{', '.join(f'(void *)&{own}[{at}]' for at in range(len(loops)))}}};"
        yield f"static void (*{own}_functions[{len(loops)}])(void);"
        yield f"static char {own}_types[{len(loops) * len(loops[0].parameters)}];"
    yield f"static msimd_ufunc {name}[{len(kernels) + 1}] = {{"
    yield from (f"    {_ufunc(kernel, f'{name}_{index}')}," for index, kernel in enumerate(kernels))
    yield "    {.name = NULL},\n};"


def _loop(loop: Specialisation, ufunc: str) -> str:
    fold = specialisation(loop.fold, has_result=False) if loop.fold else "{.entry = NULL}"
    return struct(ufunc=ufunc, plain=specialisation(loop, has_result=False), fold=fold)


def _ufunc(kernel: Kernel, loops: str) -> str:
    assert kernel.ufunc
    return struct(
        name=string_literal(kernel.name),
        doc=string_literal(kernel.doc),
        signature=string_literal(kernel.ufunc.signature),
        input_count=kernel.ufunc.inputs,
        operand_count=len(kernel.specialisations[0].parameters),
        axes=array("int", map(str, _axes(kernel.ufunc))) if kernel.ufunc.signature else "NULL",
        loops=loops,
        loop_count=len(kernel.specialisations),
        identity=number(kernel.ufunc.identity),
        is_reorderable=kernel.ufunc.identity is not None,
        data=f"{loops}_data",
        functions=f"{loops}_functions",
        type_numbers=f"{loops}_types",
    )


def _axes(ufunc: Ufunc) -> list[int]:
    """NumPy numbers their names, and their fixed lengths, in the order in which it meets them."""
    names = list(dict.fromkeys(axis for core in ufunc.cores for axis in core))
    return [each for core in ufunc.cores for each in (*map(names.index, core), -1)]
