/* A driver's program is a plain image of its memory, which starts with a struct program_header. */
ENTRY(process_start)

PHDRS
{
	text PT_LOAD FLAGS(5);
	data PT_LOAD FLAGS(6);
}

SECTIONS
{
	. = 0x404000; /* DRIVER_ADDRESS(FIRST_PROGRAM_PAGE) */
	.header : { LONG(process_start) LONG(text_end) LONG(data_end) LONG(end) } :text
	.text : { *(.text .text.*) } :text
	.rodata : ALIGN(4) {
		kstat_start = .;
		KEEP(*(.kstat))
		kstat_end = .;
		*(.rodata .rodata.*)
	} :text
	. = ALIGN(4K);
	text_end = .;
	.data : { *(.data .data.*) } :data
	data_end = .;
	.bss : { *(.bss .bss.* COMMON) } :data
	end = .;

	/DISCARD/ : { *(.note .note.* .comment .eh_frame .sframe) }
}
