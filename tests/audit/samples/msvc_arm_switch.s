// The shape of MSVC's `switch` on Arm. Only the call's never returning keeps control out of the table.
.arch armv8-a+crc
.seh_proc choose
choose:
    stp x29, x30, [sp, #-16]!
    .seh_save_fplr_x 16
    .seh_endprologue
    cbz x1, fail
    adr x9, cases
    ldrsb x8, [x9, w0, uxtw]
    add x8, x9, x8, lsl #2
    br x8
    crc32b w0, w1, w2
fail:
    blr x2
cases:
    .long 0x04bf5020, 0xffffff89
.seh_endproc
