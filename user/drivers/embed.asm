; Puts the driver's program in FILE into the kernel's image, under the name NAME. See mk/usermode.mk.
section .programs progbits alloc write align=4
global NAME
NAME:	incbin FILE
