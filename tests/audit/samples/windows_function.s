# A function with an entry in the unwind table.
.macro private name
    .seh_proc \name
\name:
    push %rbx
    .seh_pushreg %rbx
    .seh_endprologue
.endm

# The same, exported.
.macro function name
    .section .drectve
    .ascii " -export:\name"
    .text
    .globl \name
    private \name
.endm

.macro return
    pop %rbx
    ret
    .seh_endproc
.endm
