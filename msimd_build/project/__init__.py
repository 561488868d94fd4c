"""What a project asks for: its `[tool.msimd]` table, the build-time variables, and its kernel modules."""

from typing import TYPE_CHECKING

from msimd_build import lazy

if TYPE_CHECKING:
    from msimd_build.project.discovery import is_kernel_module, kernel_modules, python_modules
    from msimd_build.project.layout import checkout_modules, module_name, nearest_pyproject, settings_near, settings_of
    from msimd_build.project.reading import read_settings, requested_targets, with_environment
    from msimd_build.project.settings import Pattern, Settings, matching
    from msimd_build.project.variants import variants_for
else:
    __getattr__ = lazy.exports(__name__, "settings", "reading", "discovery", "layout", "variants")

__all__ = [
    "Pattern",
    "Settings",
    "checkout_modules",
    "is_kernel_module",
    "kernel_modules",
    "matching",
    "module_name",
    "nearest_pyproject",
    "python_modules",
    "read_settings",
    "requested_targets",
    "settings_near",
    "settings_of",
    "variants_for",
    "with_environment",
]
