"""The text of an LLVM module, and of each function in it, as it is being written."""

from collections.abc import Sequence

from msimd_build.compiler.ir.details import Table
from msimd_build.compiler.ir.statements import Site
from msimd_build.compiler.llvm.spelling import constant, quoted, type_name


class ModuleText:
    def __init__(self, attributes: str, with_lines: bool = False) -> None:
        self.with_lines = with_lines
        self.functions: list[str] = []
        self.names: dict[object, str] = {}  # of the functions that have been written for calls
        self._attributes = attributes
        self._declarations: dict[str, str] = {}
        self._constants: dict[str, str] = {}
        self._metadata: dict[str, int] = {}

    def declare(self, result: str, name: str, parameters: Sequence[str], attributes: str = "") -> None:
        self._declarations.setdefault(name, f"declare {result} @{name}({', '.join(parameters)}) {attributes}")

    def string(self, text: str) -> str:
        data = text.replace("\0", "\\0") + "\0"
        return self._constant(f"[{len(data.encode(errors='backslashreplace'))} x i8] c{quoted(data)}")

    def table(self, table: Table) -> str:
        stored = "i8" if table.element.is_bool else type_name(table.element)
        items = ", ".join(f"{stored} {constant(table.element, item)}" for item in table.items)
        return self._constant(f"[{len(table.items)} x {stored}] [{items}], align 64")

    def _constant(self, definition: str) -> str:
        return self._constants.setdefault(definition, f"@constant.{len(self._constants)}")

    def metadata(self, text: str) -> str:
        return f"!{self._metadata.setdefault(text, len(self._metadata))}"

    def distinct(self, text: str) -> str:
        """A node of its own. `{self}` in the text stands for it."""
        number = len(self._metadata)
        return self.metadata(f"distinct {text.replace('{self}', f'!{number}')} ; {number}")

    def file(self, name: str) -> str:
        return self.metadata(f'!DIFile(filename: {quoted(name)}, directory: "")')

    def compile_unit(self) -> str:
        file = self.file("kernels")
        return self.metadata(
            f"distinct !DICompileUnit(language: DW_LANG_C, file: {file}, emissionKind: LineTablesOnly)"
        )

    def __str__(self) -> str:
        named = []
        if self.with_lines:
            version = self.metadata('!{i32 2, !"Debug Info Version", i32 3}')
            named = [f"!llvm.dbg.cu = !{{{self.compile_unit()}}}", f"!llvm.module.flags = !{{{version}}}"]
        return "\n".join(
            [
                *(f"{name} = private unnamed_addr constant {text}" for text, name in self._constants.items()),
                *self._declarations.values(),
                *self.functions,
                f"attributes #0 = {{ {self._attributes} }}",
                *named,
                *(f"!{number} = {text}" for text, number in self._metadata.items()),
                "",
            ]
        )


class FunctionText:
    def __init__(self, module: ModuleText, name: str) -> None:
        self.module = module
        self.name = name
        self._entry: list[str] = []
        self._lines: list[str] = []
        self._count = 0
        self._place = self._scope = ""
        if module.with_lines:
            signature = module.metadata("!DISubroutineType(types: !{})")
            file, unit = module.file("kernels"), module.compile_unit()
            fields = f"name: {quoted(name)}, file: {file}, type: {signature}, unit: {unit}"
            self._scope = module.distinct(f"!DISubprogram({fields}, spFlags: DISPFlagDefinition)")
            self._place = f", !dbg {module.metadata(f'!DILocation(line: 0, scope: {self._scope})')}"

    def move_to(self, site: Site | None) -> None:
        if site and self._scope:
            file = self.module.file(site.location.file)
            scope = self.module.metadata(f"!DILexicalBlockFile(scope: {self._scope}, file: {file}, discriminator: 0)")
            self._place = f", !dbg {self.module.metadata(f'!DILocation(line: {site.location.line}, scope: {scope})')}"

    def fresh(self, prefix: str = "v") -> str:
        self._count += 1
        return f"%{prefix}.{self._count}"

    def do(self, instruction: str) -> None:
        self._lines.append(f"  {instruction}{self._place}")

    def assign(self, instruction: str) -> str:
        name = self.fresh()
        self._lines.append(f"  {name} = {instruction}{self._place}")
        return name

    def start(self, block: str) -> None:
        self._lines.append(f"{block[1:]}:")

    def slot(self, type: str, alignment: str = "") -> str:
        name = self.fresh("slot")
        self._entry.append(f"  {name} = alloca {type}{alignment and f', align {alignment}'}")
        return name

    def call(self, result: str, name: str, arguments: Sequence[tuple[str, str]], attributes: str = "") -> str:
        self.module.declare(result, name, [type for type, _ in arguments], attributes)
        text = f"call {result} @{name}({', '.join(f'{type} {operand}' for type, operand in arguments)})"
        if result != "void":
            return self.assign(text)
        self.do(text)
        return ""

    def finish(self, linkage: str, parameters: Sequence[str], attributes: str = "") -> None:
        scope = self._scope and f" !dbg {self._scope}"
        head = f"define {linkage} i32 @{self.name}({', '.join(parameters)}) {attributes} #0{scope} {{"
        self.module.functions.append("\n".join([head, "entry:", *self._entry, *self._lines, "}"]))
