; Where every program begins. The kernel leaves argc at the top of the stack, with argv right above it.

STACK_ALIGNMENT equ 16

	extern __start_program

	section .text
	global _start:function
_start:
	xor ebp, ebp			; a backtrace ends here
	pop eax
	mov edx, esp
	and esp, -STACK_ALIGNMENT
	sub esp, STACK_ALIGNMENT - 8
	push edx
	push eax
	call __start_program
