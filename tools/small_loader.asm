; A boot sector for a PC with 2 MB, where neither GRUB nor SYSLINUX has room for the kernel beside itself.
; It reads the kernel into conventional memory, copies it to 1 MB, and enters it as a Multiboot loader does.
;
; metrixlib/disk.py defines IMAGE_SECTORS, BSS_BYTES and ENTRY. It puts the boot line in sector 1,
; and the kernel after that, laid out as it is to be in memory.
cpu 486
bits 16
org 0x7c00

SECTOR equ 512
BUFFER equ 0x10000			; for the boot line, and then the kernel
KERNEL equ 0x100000
TRIES equ 3
FIRST_HARD_DISK equ 0x80

LOADER_MAGIC equ 0x2badb002
INFO equ 0x1000				; Multiboot's information, with these fields:
INFO_LOWER_KB equ INFO + 4
INFO_UPPER_KB equ INFO + 8
INFO_COMMAND_LINE equ INFO + 16
HAS_MEMORY_SIZES equ 1 << 0
HAS_COMMAND_LINE equ 1 << 2

KEYBOARD_DATA equ 0x60
KEYBOARD_COMMAND equ 0x64
KEYBOARD_BUSY equ 2
WRITE_OUTPUT_PORT equ 0xd1
OUTPUTS_WITH_A20 equ 0xdf

	jmp 0:start
start:
	xor ax, ax
	mov ds, ax
	mov ss, ax
	mov sp, $$
	cld
	sti
	or dl, FIRST_HARD_DISK		; some BIOSes say 0
	mov [drive], dl

	; So old a BIOS knows only cylinders, heads and sectors.
	mov ah, 0x08
	int 0x13
	jc disk_failed
	and cl, 0x3f
	mov [sectors_per_track], cl
	mov [heads], dh
	inc word [heads]

	mov si, 1			; the sector to read
	mov di, BUFFER >> 4		; and its segment
next_sector:
	mov bp, TRIES
.try:
	mov ax, si
	xor dx, dx
	div word [sectors_per_track]
	mov cl, dl
	inc cl
	xor dx, dx
	div word [heads]
	mov ch, al			; the kernel lies within the first 256 cylinders
	mov dh, dl
	mov dl, [drive]
	mov es, di
	xor bx, bx
	mov ax, 0x0201			; read one sector
	int 0x13
	jnc .done
	dec bp
	jnz .try
	jmp disk_failed
.done:
	add di, SECTOR >> 4
	inc si
	cmp si, 1 + IMAGE_SECTORS
	jbe next_sector

	mov dword [INFO], HAS_MEMORY_SIZES | HAS_COMMAND_LINE
	mov dword [INFO_COMMAND_LINE], BUFFER
	int 0x12
	movzx eax, ax
	mov [INFO_LOWER_KB], eax
	mov ah, 0x88
	int 0x15
	movzx eax, ax
	mov [INFO_UPPER_KB], eax
	cmp ax, (IMAGE_SECTORS * SECTOR + BSS_BYTES) / 1024
	mov si, memory_message
	jbe fail

	; Until address line 20 is on, 1 MB is 0 again. Ask the BIOS, and then the keyboard controller.
	mov ax, 0x2401
	int 0x15
	cli
	call await_keyboard
	mov al, WRITE_OUTPUT_PORT
	out KEYBOARD_COMMAND, al
	call await_keyboard
	mov al, OUTPUTS_WITH_A20
	out KEYBOARD_DATA, al
	call await_keyboard
	mov ax, 0xffff
	mov es, ax
	xor cx, cx
.test_a20:
	mov [scratch], cx
	mov word [es:scratch + 0x10], 0	; 1 MB above it
	cmp word [scratch], 0
	loope .test_a20
	mov si, a20_message
	je fail

	lgdt [gdt_pointer]
	mov eax, cr0
	or al, 1			; protected mode
	mov cr0, eax
	jmp code_segment - gdt:protected

await_keyboard:
	xor cx, cx
.poll:
	in al, KEYBOARD_COMMAND
	test al, KEYBOARD_BUSY
	loopnz .poll
	ret

disk_failed:
	mov si, disk_message
fail:
	lodsb
	test al, al
.stay:
	jz .stay
	mov ah, 0x0e			; print a character
	xor bx, bx
	int 0x10
	jmp fail

bits 32
protected:
	mov eax, data_segment - gdt
	mov ds, eax
	mov es, eax
	mov ss, eax
	mov esi, BUFFER + SECTOR
	mov edi, KERNEL
	mov ecx, IMAGE_SECTORS * SECTOR / 4
	rep movsd
	xor eax, eax
	mov ecx, (BSS_BYTES + 3) / 4
	rep stosd
	mov eax, LOADER_MAGIC
	mov ebx, INFO
	jmp ENTRY

gdt equ $ - 8				; its first entry is never read
code_segment: dq 0x00cf9a000000ffff	; both cover all 4 GB
data_segment: dq 0x00cf92000000ffff
gdt_pointer:
	dw $ - gdt - 1
	dd gdt

drive: db 0
sectors_per_track: dw 0
heads: dw 0
scratch: dw 0
disk_message: db "Cannot read the kernel", 0
memory_message: db "Too little memory", 0
a20_message: db "A20 stays off", 0

times 440 - ($ - $$) db 0		; the partition table follows
