from setuptools import Extension, setup


def stable(name, source, version, *macros):
    defined = [("Py_LIMITED_API", version), *((macro, "1") for macro in macros)]
    return Extension(f"newest.{name}", [source], define_macros=defined, py_limited_api=True)


setup(
    packages=["newest"],
    ext_modules=[
        stable("cythonic", "cythonic.pyx", "0x030B0000"),
        stable("exported", "slots.c", "0x030F0000", "EXPORTED"),
        stable("both", "slots.c", "0x030F0000", "BOTH"),
        stable("defined", "slots.c", "0x030F0000", "DEFINED"),
    ],
)
