cdef extern from "bits.h":
    int IS_WIDE
    int significant_bits(unsigned long long)

is_wide = IS_WIDE

cdef class Word:
    cdef unsigned long long value

    def __init__(self, value):
        self.value = value

    def bits(self):
        return significant_bits(self.value)
