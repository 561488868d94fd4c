"""Binary fingerprints of float vectors, and the distance between them."""

from fingerprint._core import distance
from fingerprint.signs import pack_signs

__all__ = ["distance", "pack_signs"]
