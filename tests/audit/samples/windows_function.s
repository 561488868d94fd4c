# An exported function with an entry in the unwind table.
.macro function name
    .section .drectve
    .ascii " -export:\name"
    .text
    .globl \name
    .seh_proc \name
\name:
    push %rbx
    .seh_pushreg %rbx
    .seh_endprologue
.endm

.macro return
    pop %rbx
    ret
    .seh_endproc
.endm
