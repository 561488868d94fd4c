# The shape of MSVC's own dispatch.
.include "windows_function.s"

function set_level
    cpuid
    movl $2, level(%rip)
    movl $3, level(%rip)
    movl $5, level(%rip)
    movl $2, enabled(%rip)
    movl $6, enabled(%rip)
return

function guarded
    cmpl $5, level(%rip)
    jl 1f
    vpaddd %ymm2, %ymm1, %ymm0
1:
    call unguarded
return

function algorithm
    testb $4, enabled(%rip)
    jz 1f
    call helper
1:
return

function helper
    ptest %xmm0, %xmm0
return

function unguarded
    vpaddd %ymm2, %ymm1, %ymm0
return

.data
level: .long 1
enabled: .long 2
