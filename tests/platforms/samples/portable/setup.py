import sysconfig

from setuptools import Extension, setup

stable = not sysconfig.get_config_var("Py_GIL_DISABLED")
macros = [("Py_LIMITED_API", "0x030B0000")] if stable else []
setup(
    packages=["portable"],
    ext_modules=[Extension("portable.plain", ["plain.c"], define_macros=macros, py_limited_api=stable)],
    options={"bdist_wheel": {"py_limited_api": "cp311"}} if stable else {},
)
