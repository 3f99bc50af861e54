# Unwinding rules for gdb alone; this code is never in the machine. inside/frames.py says what it is for.
# At each marker, esp points to the eip, cs and eflags that the processor pushed.
	.cfi_sections .debug_frame
	.text
	nop

	.globl trap_from_kernel
trap_from_kernel:
	.cfi_startproc simple
	.cfi_signal_frame
	.cfi_def_cfa esp, 12
	.cfi_offset eip, -12
	nop
	nop
	.cfi_endproc

	.globl trap_from_user
trap_from_user:
	.cfi_startproc simple
	.cfi_signal_frame
	.cfi_def_cfa esp, 12
	.cfi_offset eip, -12
	.cfi_offset esp, 0
	nop
	nop
	.cfi_endproc
