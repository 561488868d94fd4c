# The shape of MSVC's own dispatch.
.include "windows_function.s"

function set_level
    cpuid
    movl $2, level(%rip)
    movl $3, level(%rip)
    movl $5, level(%rip)
return

function guarded
    cmpl $5, level(%rip)
    jl 1f
    vpaddd %ymm2, %ymm1, %ymm0
1:
return

function unguarded
    vpaddd %ymm2, %ymm1, %ymm0
return

.data
level: .long 1
