# The shape of MSVC's sparse `switch`: within the function, a table of cases and then a long table of bytes.
.include "windows_function.s"

function choose
    lea __ImageBase(%rip), %rdx
    movzbl indices@IMGREL(%rdx,%rcx), %eax
    movl cases@IMGREL(%rdx,%rax,4), %eax
    add %rdx, %rax
    jmp *%rax
first:
    popcnt %ecx, %eax
second:
    pop %rbx
    ret
    .p2align 2
cases:
    .long first@IMGREL, second@IMGREL
indices:
    .rept 3000
    vzeroupper
    .endr
return
