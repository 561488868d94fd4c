from pybind11.setup_helpers import ParallelCompile, Pybind11Extension, build_ext
from setuptools import setup

ParallelCompile().install()
setup(
    name="bound",
    version="1",
    packages=["bound"],
    ext_modules=[Pybind11Extension("bound._core", ["bound/core.cpp"], extra_compile_args=["-g"])],
    cmdclass={"build_ext": build_ext},
)
