"""Writes the tables by which the runtime calls a kernel as a Python function."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from struct import calcsize, pack

from msimd_build.compiler import abi
from msimd_build.compiler.interface import (
    ArrayType,
    Constant,
    ConstantArray,
    ConstantType,
    Kernel,
    ListType,
    NamedClass,
    Parameter,
    PythonType,
    ScalarType,
    Specialisation,
    TupleType,
    UnionType,
    ValueType,
    ends,
    leaves,
    parts,
)
from msimd_build.glue.c_text import array, number, string_literal, struct
from msimd_build.glue.signature import parameter_list, python_literal

_FORMATS = {"bool": "?", "i8": "b", "i16": "h", "i32": "i", "i64": "q", "u8": "B", "u16": "H", "u32": "I", "u64": "Q"}
_FORMATS |= {"f16": "e", "f32": "f", "f64": "d", "c64": "Zf", "c128": "Zd"}


def definitions(kernels: Sequence[Kernel], name: str) -> Iterator[str]:
    """Defines an array of `msimd_kernel` of that name, with which all its other C names start."""
    yield f"static msimd_kernel {name}[{len(kernels) + 1}];"
    for index, kernel in enumerate(kernels):
        invoke = "msimd_invoke" if _is_flat(kernel) else "msimd_invoke_form"
        yield f"MSIMD_DEFINE_METHOD({name}_{index}, {invoke}, {name}[{index}])"
    yield f"static msimd_kernel {name}[{len(kernels) + 1}] = {{"
    yield from (f"    {_kernel(kernel, f'{name}_{index}')}," for index, kernel in enumerate(kernels))
    yield "    {.method.ml_name = NULL},\n};"


def has_structures(kernel: Kernel) -> bool:
    """Whether it needs `runtime/structures.c`."""
    converters = {_converter(part) for each in kernel.specialisations for part in parts(each.result)}
    return not _is_flat(kernel) or not converters <= {"none", "scalar", "tuple", "array"}


def specialisation(entry: Specialisation, has_result: bool = True) -> str:
    types = [_type(entry, position, leaf) for position, leaf in enumerate(leaves(*entry.parameters))]
    result = _result(_all_results(entry))
    if any(isinstance(part, ArrayType) for part in parts(entry.result)):
        result = struct(convert="msimd_return_with_arrays", items=array("msimd_result", [result]))
    return struct(
        entry=entry.symbol,
        parameters=array("msimd_type", types),
        result=array("msimd_result", [result] * has_result),
        in_place=array("msimd_pair", (struct(input=i, output=o) for i, o in sorted(entry.in_place))),
        in_place_count=len(entry.in_place),
        has_outputs=bool(entry.outputs),
        relies_on_order=bool(entry.as_given),
    )


def _all_results(entry: Specialisation) -> PythonType:
    return TupleType((entry.result, *entry.changes)) if entry.changes else entry.result


def _is_flat(kernel: Kernel) -> bool:
    """Whether each parameter is always a scalar, or always an array that has no default."""
    if any(parameter.default_array for parameter in kernel.parameters):
        return False
    columns = zip(*(each.parameters for each in kernel.specialisations), strict=True)
    return all(set(map(type, column)) in ({ScalarType}, {ArrayType}) for column in columns)


def _kernel(kernel: Kernel, method: str) -> str:
    kinds = [parameter.kind for parameter in kernel.parameters]
    defaults = ["..." if p.default_array else python_literal(p.default) for p in kernel.parameters]
    spellings = [
        f"{p.name}={text}" if p.has_default else p.name for p, text in zip(kernel.parameters, defaults, strict=True)
    ]
    signature = parameter_list(kernel, spellings)
    # `inspect` reads a built-in function's signature from its docstring, but only ASCII, and only simple defaults.
    are_simple = all(p.default == p.default and not isinstance(p.default, tuple | complex) for p in kernel.parameters)
    fits_docstring = signature.isascii() and are_simple
    doc = f"{kernel.name}({signature})\n--\n\n{kernel.doc or ''}" if fits_docstring else kernel.doc
    return struct(
        method=f"MSIMD_METHOD({string_literal(kernel.name)}, {method}, {string_literal(doc)})",
        parameters=array("msimd_parameter", (_parameter(p.name, p.has_default, p.default) for p in kernel.parameters)),
        parameter_count=len(kinds),
        positional_only_count=kinds.count("positional-only"),
        positional_count=len(kinds) - kinds.count("keyword-only"),
        casting=_casting(kernel),
        stand_in=string_literal(None if fits_docstring else _stand_in(kernel, signature)),
        **(_specialisations(kernel.specialisations) if _is_flat(kernel) else _forms(kernel)),
    )


def _casting(kernel: Kernel) -> str:
    return "&msimd_safe_casting" if kernel.casts else "NULL"


def _parameter(name: str, has_default: bool, default: Constant) -> str:
    return struct(name=string_literal(name), has_default=has_default, default_value=number(default))


def _stand_in(kernel: Kernel, signature: str) -> str:
    builtin = "_" + max((parameter.name for parameter in kernel.parameters), key=len)  # longer than any parameter
    arguments = ", ".join(f"{p.name}={p.name}" if p.kind == "keyword-only" else p.name for p in kernel.parameters)
    return f"lambda {builtin}: lambda {signature}: {builtin}({arguments})"


def _specialisations(entries: Sequence[Specialisation]) -> dict[str, str | int]:
    return {
        "specialisations": array("msimd_specialisation", map(specialisation, entries)),
        "specialisation_count": len(entries),
        "word_count": max(
            abi.word_count(leaves(*each.parameters)) + abi.result_word_count(_all_results(each)) for each in entries
        ),
    }


def _forms(kernel: Kernel) -> dict[str, str | int]:
    """Specialisations share a form if they differ only in the types of their scalars and arrays."""
    forms: dict[str, list[Specialisation]] = defaultdict(list)
    for entry in kernel.specialisations:
        pairs = zip(entry.parameters, kernel.parameters, strict=True)
        patterns = (
            _pattern(type, p.has_default and not p.default_array and _is_like(p.default, type)) for type, p in pairs
        )
        forms[array("msimd_pattern", patterns)].append(entry)
    columns = zip(*(each.parameters for each in kernel.specialisations), strict=True)
    buffers = [_buffer(p.default_array) if p.default_array else "{0}" for p in kernel.parameters]
    written = (_form(kernel, patterns, entries) for patterns, entries in forms.items())
    return {
        "forms": array("msimd_form", written),
        "form_count": len(forms),
        "default_arrays": array("Py_buffer", buffers * any(p.default_array for p in kernel.parameters)),
        "expected": array("char *const", (string_literal(_in_words(column)) for column in columns)),
        "word_count": max(len([*leaves(*each.parameters)]) for each in kernel.specialisations),
    }


def _buffer(constant: ConstantArray) -> str:
    """Its items go in words, so that they are aligned. Every architecture that has kernels is little-endian."""
    code = _FORMATS[constant.element.name]
    numbers = [part for item in constant.items for part in (item.real, item.imag)] if code[0] == "Z" else constant.items
    data = pack(f"<{len(numbers)}{code[-1]}", *numbers)
    words = (f"{int.from_bytes(data[at : at + 8], 'little'):#x}u" for at in range(0, len(data) or 1, 8))
    return struct(
        buf=f"(void *){array('uint64_t', words)}",
        len=len(data),
        itemsize=calcsize(f"<{code[-1]}") * len(code),
        readonly=True,
        ndim=len(constant.shape),
        format=string_literal(code),
        shape=f"(Py_ssize_t[]){{{', '.join(map(str, constant.shape))}}}",
    )


def _in_words(types: Sequence[PythonType]) -> str:
    *others, last = dict.fromkeys(map(str, types))
    return f"{', '.join(others)} or {last}" if others else last


def _form(kernel: Kernel, patterns: str, entries: Sequence[Specialisation]) -> str:
    lists = [str(position) for position, each in enumerate(ends(*entries[0].parameters)) if isinstance(each, ListType)]
    return struct(patterns=patterns, flat=_flat(kernel, entries), lists=array("int", lists), list_count=len(lists))


def _flat(kernel: Kernel, entries: Sequence[Specialisation]) -> str:
    pairs = zip(entries[0].parameters, kernel.parameters, strict=True)
    parameters = [each for type, parameter in pairs for each in _leaf_parameters(type, parameter)]
    return struct(
        method=struct(ml_name=string_literal(kernel.name)),
        parameters=array("msimd_parameter", parameters),
        parameter_count=len(parameters),
        positional_count=len(parameters),
        casting=_casting(kernel),
        **_specialisations(entries),
    )


def _leaf_parameters(type: PythonType, parameter: Parameter) -> Iterator[str]:
    def within(type: PythonType, name: str, default: Constant) -> Iterator[str]:
        if isinstance(type, TupleType):
            for position, item in enumerate(type.items):
                step = f".{type.named.fields[position]}" if type.named else f"[{position}]"
                yield from within(item, name + step, default[position] if isinstance(default, tuple) else None)
        elif not isinstance(type, ConstantType):
            yield _parameter(name, default is not None, default)

    return within(type, parameter.name, parameter.default if _is_like(parameter.default, type) else None)


def _is_like(value: Constant, type: PythonType) -> bool:
    match type:
        case TupleType(items):
            return isinstance(value, tuple) and len(value) == len(items) and all(map(_is_like, value, items))
        case ConstantType(constant):
            return repr(value) == repr(constant)
    return isinstance(type, ScalarType) and isinstance(value, int | float | complex)


def _pattern(type: PythonType, is_default: bool = False) -> str:
    fields: dict[str, str | int] = {}
    match type:
        case TupleType(items, named):
            kind = "A_TUPLE"
            fields = {
                "count": len(items),
                "items": array("msimd_pattern", map(_pattern, items)),
                "named": _class(named),
            }
        case ConstantType(str(text)):
            kind, fields = "IS_TEXT", {"text": string_literal(text)}
        case ConstantType(int(integer)):
            kind = "IS_TRUTH" if isinstance(integer, bool) else "IS_INTEGER"
            fields = {"number": f"(int64_t){integer % 2**64:#x}u"}
        case ConstantType():
            kind = "IS_NONE"
        case ListType(item):
            kind, fields = "A_LIST", {"dtype": f"MSIMD_{str(item).upper()}"}
        case _:
            kind = "AN_ARRAY" if isinstance(type, ArrayType) else "A_NUMBER"
    return struct(kind=f"MSIMD_{kind}", is_default=is_default, **fields)


def _class(named: NamedClass | None) -> str:
    if not named:
        return "NULL"
    fields = array("char *const", map(string_literal, named.fields))
    return array(
        "msimd_class", [struct(module=string_literal(named.module), name=string_literal(named.name), fields=fields)]
    )


def _converter(type: PythonType) -> str:
    match type:
        case TupleType(_, named):
            return "named_tuple" if named else "tuple"
        case ConstantType(value):
            return "none" if value is None else "text"
        case UnionType():
            return "union"
    return "list" if isinstance(type, ListType) else "array" if isinstance(type, ArrayType) else "scalar"


def _result(type: PythonType) -> str:
    fields: dict[str, str | int] = {}
    match type:
        case TupleType(items, named):
            fields = {"count": len(items), "items": array("msimd_result", map(_result, items)), "named": _class(named)}
        case UnionType(items):
            fields = {"count": len(items), "items": array("msimd_result", map(_result, items))}
        case ListType(item):
            fields = {"items": array("msimd_result", [_result(item)])}
        case ConstantType(str(text)):
            fields = {"text": string_literal(text)}
        case ScalarType() | ArrayType():
            fields = _dtype_and_rank(type)
    return struct(convert=f"msimd_return_{_converter(type)}", word_count=abi.result_word_count(type), **fields)


def _type(entry: Specialisation, position: int, type: ValueType) -> str:
    if isinstance(type, ScalarType):
        return struct(**_dtype_and_rank(type))
    layouts = {"AS_GIVEN": entry.as_given, "DENSE": entry.contiguous, "STRIDED": entry.strided}
    layout = next((name for name, positions in layouts.items() if position in positions), "DENSE_ROWS")
    flags = {"is_output": position in entry.outputs, "is_returned": position in entry.returned}
    return struct(**_dtype_and_rank(type), **flags, layout=f"MSIMD_{layout}")


def _dtype_and_rank(type: ValueType) -> dict[str, str | int]:
    if isinstance(type, ScalarType):
        return {"dtype": f"MSIMD_{type.name.upper()}", "rank": "MSIMD_SCALAR"}
    return {"dtype": f"MSIMD_{type.element.name.upper()}", "rank": "MSIMD_ANY_RANK" if type.rank is None else type.rank}
