; With PROFILE=1, gcc starts every function with `call __fentry__`, and puts `call __return__` before every
; `ret`. Arguments and results are in registers then, so all must be kept. Every kind of probe runs the same
; number of instructions, so that one measured cost fits them all.
cpu 486
bits 32

%ifdef PROFILE
DATA_SELECTOR equ 0x23

extern probe_hit
global __fentry__, __return__, probe_suspend, probe_resume, probe_nothing, probes_armed

; The label, and its enum probe_kind. At the kernel's entry, only %ss can be trusted.
%macro probe 2
%1:
	cmp byte [ss:probes_armed], 0
	je disarmed
	push %2
	jmp probe_common
%endmacro

section .text

probe __fentry__, 0
probe __return__, 1
probe probe_suspend, 2
probe probe_resume, 3

probe_common:
	pushfd
	cli
	push eax			; completes a struct probe_site
	mov eax, esp
	push ecx
	push edx
	mov ecx, DATA_SELECTOR
	mov ds, ecx
	mov es, ecx
	cld
	mov byte [probes_armed], 0	; the profiler's own functions have probes too
	call probe_hit
	mov byte [probes_armed], 1
	pop edx
	pop ecx
	pop eax
	popfd
	add esp, 4
disarmed:
	ret

probe_nothing:
	call __fentry__
	call __return__
	ret

section .bss
probes_armed:
	resb 1
%endif
