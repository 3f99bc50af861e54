; INSTRUCTOR ONLY
; Opens and reads a file that is in no cache, between two of Bochs's magic breakpoints. See cold_read.py.
cpu 486
bits 32

SYS_EXIT equ 1
SYS_READ equ 3
SYS_OPEN equ 5
SYS_NANOSLEEP equ 162
O_RDONLY equ 0

global _start

section .text
_start:
	mov byte [buffer], 0		; the page fault that maps the buffer is no part of the read
	mov eax, SYS_NANOSLEEP		; lets the console and the disk fall quiet, and begins a new quantum
	mov ebx, pause_length
	xor ecx, ecx
	int 0x80

	xchg bx, bx
	mov eax, SYS_OPEN
	mov ebx, path
	mov ecx, O_RDONLY
	int 0x80
	mov ebx, eax
	mov eax, SYS_READ
	mov ecx, buffer
	mov edx, FILE_SIZE
	int 0x80
	xchg bx, bx			; the host looks at eax, the result of read()

	mov eax, SYS_EXIT
	xor ebx, ebx
	int 0x80

section .data
pause_length:	dd 0, 200_000_000	; seconds, nanoseconds
path:		db FILE_PATH, 0
buffer:		times FILE_SIZE db 0
