cdef extern from *:
    int __builtin_clzll(unsigned long long)

cdef int leading_zeros(unsigned long long value) noexcept:
    return __builtin_clzll(value)

cdef class Word:
    def __init__(self, value):
        self.value = value
