; The context switch itself. A task that is not running has a struct switch_frame (context.h) on top of its stack.
cpu 486

extern return_to_user
global stack_switch, task_start

section .text

; void stack_switch(uintptr_t *from, uintptr_t to)
; C expects only these four registers to survive a call. The `ret` is to wherever the other task called from.
stack_switch:
	push ebp
	push ebx
	push esi
	push edi
	mov [eax], esp
	mov esp, edx
	pop edi
	pop esi
	pop ebx
	pop ebp
	ret

; Where stack_switch first "returns" in a new task, with its function, or 0, in ebx.
task_start:
	test ebx, ebx
	jz return_to_user
	sti
	call ebx
	jmp return_to_user
