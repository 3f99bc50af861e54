/* The kernel is loaded at 1 MB and runs at 3 GB + 1 MB. Every section is placed by name. */
ENTRY(start)

KERNEL_BASE = 0xc0000000;

PHDRS
{
	boot PT_LOAD FLAGS(5);
	text PT_LOAD FLAGS(5);
	data PT_LOAD FLAGS(6);
}

SECTIONS
{
	/* Loaders disagree on whether the entry point is virtual or physical, so here the two are the same. */
	. = 1M;
	.boot : { KEEP(*(.multiboot)) } :boot

	. = ALIGN(4K) + KERNEL_BASE;
	kernel_start = .;
	.text : AT(ADDR(.text) - KERNEL_BASE) {
		*(.text .text.*)
		kernel_text_end = .;
	} :text
	.rodata : ALIGN(4) {
		kstat_start = .;
		KEEP(*(.kstat))
		kstat_end = .;
		*(.rodata .rodata.*)
		symbols_start = .;
		KEEP(*(.symbols))
		symbols_end = .;
	} :text
	. = ALIGN(4K);
	kernel_read_only_end = .;
	/* The TSS's offset to an I/O permission bitmap has 16 bits, so the two are kept together. */
	.data : {
		programs_start = .;
		*(.programs)
		. = ALIGN(4K);
		programs_end = .;
		*(.data .data.*)
		*(.tss)
	} :data
	.bss : { *(.bss.io_bitmaps) *(.bss.pages .bss.whole_pages) *(.bss .bss.* COMMON) } :data
	kernel_end = ALIGN(4K);

	/DISCARD/ : { *(.note .note.* .comment .eh_frame .sframe) }
}
