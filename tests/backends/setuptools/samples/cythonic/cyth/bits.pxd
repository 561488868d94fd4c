cdef int leading_zeros(unsigned long long value) noexcept

cdef class Word:
    cdef public unsigned long long value
