; A call to the BIOS's disk service, interrupt 13h. The BIOS is 16-bit code, so this switches paging and then
; protected mode off, makes the call, and switches both on again. call.c copies it to STUB and runs it there,
; with interrupts masked and low memory mapped at address 0.
cpu 486

; These are in call.h too.
REGISTERS equ 0x7c00			; a struct bios_registers, with the BIOS's stack below it
STUB equ 0x8000

%define AT(label) (label - real_mode_stub + STUB)

CR0_PROTECTED equ 1 << 0
CR0_PAGING equ 1 << 31
FIRST_IRQ_VECTOR equ 0x20		; where the kernel has told the interrupt controllers to deliver
BIOS_MASTER_VECTOR equ 0x08		; and where the BIOS expects them
BIOS_SLAVE_VECTOR equ 0x70
PIC_COMMAND equ 0x20
END_OF_INTERRUPT equ 0x20
DEADLINE_PERIODS equ 20 * 182 / 10	; 20 seconds of the BIOS's 18.2 Hz timer

global real_mode_stub, real_mode_stub_end

section .rodata

; bool stub(void): returns whether the BIOS came back before the deadline.
bits 32
real_mode_stub:
	pushad
	push ds
	push es
	push fs
	push gs
	mov [AT(kernel_stack)], esp
	mov [AT(kernel_stack) + 4], ss
	mov [AT(kernel_code) + 4], cs
	sgdt [AT(kernel_gdt)]
	sidt [AT(kernel_idt)]
	mov eax, cr3
	mov [AT(kernel_cr3)], eax
	mov eax, cr0
	mov [AT(kernel_cr0)], eax

	and eax, ~CR0_PAGING
	mov cr0, eax
	lgdt [AT(gdt_pointer)]
	lidt [AT(ivt_pointer)]
	jmp code_16 - gdt:AT(.sixteen_bits)

bits 16
.sixteen_bits:
	; Real mode keeps the limit that a segment had before, so each gets one of 64 KB first.
	mov bx, data_16 - gdt
	mov ds, bx
	mov es, bx
	mov fs, bx
	mov gs, bx
	mov ss, bx
	and al, ~CR0_PROTECTED
	mov cr0, eax
	jmp 0:AT(.real_mode)
.real_mode:
	xor bx, bx
	mov ds, bx
	mov es, bx
	mov fs, bx
	mov gs, bx
	mov ss, bx
	mov esp, REGISTERS

	; Copy the BIOS's handlers to our vectors, which it does not use. The timer comes to us first.
	mov di, FIRST_IRQ_VECTOR * 4
	mov si, BIOS_MASTER_VECTOR * 4
	mov cx, 8
	rep movsd
	mov si, BIOS_SLAVE_VECTOR * 4
	mov cx, 8
	rep movsd
	mov dword [FIRST_IRQ_VECTOR * 4], AT(.timer_interrupt)

	popa
	popf
	int 0x13
	pushf
	pusha
	jmp .return

.timer_interrupt:
	dec word [cs:AT(periods_left)]
	jz .too_late
	jmp far [cs:BIOS_MASTER_VECTOR * 4]
.too_late:
	mov al, END_OF_INTERRUPT
	out PIC_COMMAND, al

.return:
	cli
	cld
	o32 lgdt [cs:AT(kernel_gdt)]
	o32 lidt [cs:AT(kernel_idt)]
	mov eax, [cs:AT(kernel_cr3)]
	mov cr3, eax
	mov eax, [cs:AT(kernel_cr0)]
	mov cr0, eax
	jmp far dword [cs:AT(kernel_code)]

bits 32
back_in_kernel:
	lss esp, [cs:AT(kernel_stack)]
	pop gs
	pop fs
	pop es
	pop ds
	popad
	cmp word [AT(periods_left)], 0
	setne al
	ret

gdt equ $ - 8				; its first entry is never read
code_16: dq 0x00009b000000ffff		; both cover the first 64 KB
data_16: dq 0x000093000000ffff
gdt_pointer:
	dw $ - gdt - 1
	dd AT(gdt)
ivt_pointer:
	dw 256 * 4 - 1
	dd 0

periods_left: dw DEADLINE_PERIODS
kernel_code: dd AT(back_in_kernel), 0
kernel_stack: dd 0, 0
kernel_gdt: dd 0, 0
kernel_idt: dd 0, 0
kernel_cr0: dd 0
kernel_cr3: dd 0
real_mode_stub_end:
