"""Much of what real projects do to setuptools, in one place."""

from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext


class BuildExt(build_ext):
    def build_extensions(self):
        print("crowded: build_extensions runs")
        objects = self.compiler.compile(["native/neighbour.c"], output_dir=self.build_temp)
        self.compiler.link_shared_object(objects, str(Path(self.build_lib, "crowd", "libneighbour.so")))
        for extension in self.extensions:
            extension.extra_compile_args += ["-march=native", "-mavx2"] if extension.name != "untouched" else []
        super().build_extensions()

    def build_extension(self, extension):
        if extension.name == "single":
            print("crowded: a source is generated")
            generated = Path(self.build_temp, "generated.c")
            generated.write_text("int generated(void) { return 42; }\n")
            extension.sources.append(str(generated))
            extension.library_dirs.append(str(Path(self.build_lib, "crowd")))
        super().build_extension(extension)


setup(
    ext_package="crowd",
    libraries=[("hot", {"sources": ["native/hot.c"]})],
    ext_modules=[
        Extension(
            "single",
            ["native/single.c", "native/shared.c"],
            define_macros=[("OWNER", "1")],
            libraries=["neighbour"],
            runtime_library_dirs=["$ORIGIN"],
            extra_compile_args=["-fopenmp"],
            extra_link_args=["-fopenmp", "-ffast-math"],
        ),
        Extension("multi", ["native/multi.c", "native/shared.c"], define_macros=[("OWNER", "2")], py_limited_api=True),
        Extension("eager", ["native/eager.cpp"]),
        Extension("untouched", ["native/untouched.c"]),
    ],
    cmdclass={"build_ext": BuildExt},
)
