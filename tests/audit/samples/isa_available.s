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
    call also_called_freely
1:
return

# Any program may call an exported function, so only a private one can be guarded by its callers.
private helper
    ptest %xmm0, %xmm0
return

function in_a_register
    mov level(%rip), %ebx
    call unguarded
    cmp $2, %ebx
    lea 1(%rcx), %rcx
    jl 1f
    ptest %xmm0, %xmm0
1:
return

function in_a_switch
    mov level(%rip), %r8d
    lea __ImageBase(%rip), %rdx
    mov cases@IMGREL(%rdx,%rcx,4), %eax
    add %rdx, %rax
    jmp *%rax
wide_case:
    cmp $5, %r8d
    jb other_case
    vpaddd %ymm2, %ymm1, %ymm0
other_case:
    pop %rbx
    ret
cases:
    .rva wide_case, other_case
    .seh_endproc

function unguarded
    vpaddd %ymm2, %ymm1, %ymm0
return

function after_the_test
    cmpl $5, level(%rip)
    jl 1f
    nop
1:
    vpaddd %ymm2, %ymm1, %ymm0
return

.macro misguarded name, test, jump
function \name
    \test
    \jump 1f
    vpaddd %ymm2, %ymm1, %ymm0
1:
return
.endm

misguarded wrong_way, "cmpl $5, level(%rip)", jge
misguarded too_low_a_level, "cmpl $2, level(%rip)", jl
misguarded register_overwritten, "mov level(%rip), %eax; add %ecx, %eax; cmp $5, %eax", jl
misguarded flags_overwritten, "cmpl $5, level(%rip); add %ecx, %eax", jl

private also_called_freely
    ptest %xmm0, %xmm0
return

function caller
    call also_called_freely
return

.data
level: .long 1
enabled: .long 2
