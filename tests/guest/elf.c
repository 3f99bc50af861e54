/* The loader, fed a tiny ELF file that is made here and then spoilt, one field at a time. */
#include "support/harness.h"

#define BASE 0x08048000
#define EXIT_CODE 42

enum { LOAD = 1, INTERPRETER = 3, NOTE = 4 };
enum { EXECUTE = 1, WRITE = 2, READ = 4 };

struct segment {
	uint32_t type, offset, address, physical_address, file_size, memory_size, flags, alignment;
};

struct image {
	char identity[16];
	uint16_t type, machine;
	uint32_t version, entry, segments_offset, sections_offset, flags;
	uint16_t header_size, segment_size, segment_count, section_fields[3];
	struct segment text, data;
	uint8_t code[20];
	uint32_t variable, not_loaded;
};

#define AT(field) offsetof(struct image, field)
#define VARIABLE (BASE + PAGE + AT(variable))
#define BYTES_OF(word) (word) & 0xff, (word) >> 8 & 0xff, (word) >> 16 & 0xff, (word) >> 24

/* Exits with the sum of its one variable and the word of bss that follows it in the same page. */
static const struct image good = {
	.identity = "\177ELF\1\1\1",
	.type = 2,
	.machine = 3,
	.version = 1,
	.entry = BASE + AT(code),
	.segments_offset = AT(text),
	.header_size = AT(text),
	.segment_size = sizeof(struct segment),
	.segment_count = 2,
	.text = { LOAD, 0, BASE, 0, AT(variable), AT(variable), READ | EXECUTE, PAGE },
	.data = { LOAD, AT(variable), VARIABLE, 0, 4, 8, READ | WRITE, PAGE },
	.code = {
		0x8b, 0x1d, BYTES_OF(VARIABLE),     /* mov ebx, [variable] */
		0x03, 0x1d, BYTES_OF(VARIABLE + 4), /* add ebx, [variable + 4] */
		0xb8, BYTES_OF(SYS_exit),           /* mov eax, SYS_exit */
		0xcd, 0x80,                         /* int 0x80 */
	},
	.variable = EXIT_CODE,
	.not_loaded = 1,
};

struct damage {
	const char *field;
	int offset, size;
	uint32_t value;
};

#define SET(field, value)                                                \
	{                                                                \
#field " = " #value, AT(field), sizeof good.field, value \
	}

static void store(const struct image *image, int size)
{
	int fd = must(open("program", O_WRONLY | O_CREAT | O_TRUNC, 0755));

	expect_equal(write(fd, image, size), size);
	close(fd);
}

static void store_damaged(const struct damage *damage)
{
	struct image image = good;

	note("%s", damage->field);
	memcpy((char *)&image + damage->offset, &damage->value, damage->size);
	store(&image, sizeof image);
}

/* Returns the wait status. If exec fails, the child exits with the errno. */
static int outcome(void)
{
	int status;

	spawn(child) {
		exec_role("./program", "");
		_exit(errno);
	}
	must(waitpid(child, &status, 0));
	return status;
}

CASE(tiny, "a segment may start in mid-page, and its bss is zero whatever follows in the file")
{
	store(&good, sizeof good);
	expect_equal(outcome(), EXIT_CODE << 8);
}

CASE(bad_header, "a header that is not an i386 executable's is ENOEXEC")
{
	static const struct damage damages[] = {
		SET(identity[1], 'X'),
		SET(type, 1),
		SET(type, 4),
		SET(machine, 0),
		SET(segment_size, 31),
		SET(segment_size, 0),
		SET(segment_count, 0),
		SET(segment_count, 9),
		SET(segment_count, 0xffff),
		SET(segments_offset, 0x100000),
		SET(segments_offset, 0xfffffff0),
	};

	for (int i = 0; i < COUNT(damages); i++) {
		store_damaged(&damages[i]);
		expect_error(exec_role("./program", ""), ENOEXEC);
	}
}

CASE(cut_short, "a file that ends within its headers is ENOEXEC")
{
	for (size_t size = 1; size < AT(code); size += 19) {
		note("%u bytes", size);
		store(&good, size);
		expect_error(exec_role("./program", ""), ENOEXEC);
	}
}

/* Linux finds some of these only after the old program is gone, and then kills the process. */
CASE(bad_segments, "a program whose segments make no sense is refused or killed")
{
	static const struct damage damages[] = {
		SET(entry, 0),
		SET(entry, 0xffffe000),
		SET(text.type, NOTE),
		SET(text.offset, 0x100000),
		SET(text.offset, 0xfffff000),
		SET(text.address, 0xfffff000),
		SET(text.address, BASE + 1),
		SET(data.file_size, 0x1000),
		SET(data.memory_size, 0xffffffff),
		SET(data.memory_size, 0xf8000000),
		SET(data.type, INTERPRETER),
	};

	for (int i = 0; i < COUNT(damages); i++) {
		store_damaged(&damages[i]);
		int status = outcome();
		if (WIFSIGNALED(status))
			expect(WTERMSIG(status) == SIGSEGV || WTERMSIG(status) == SIGBUS);
		else
			expect(WEXITSTATUS(status) == ENOEXEC || WEXITSTATUS(status) == ENOENT ||
			       WEXITSTATUS(status) == EINVAL || WEXITSTATUS(status) == ENOMEM);
	}
}

CASE(kernel_addresses, "a segment may not reach into the kernel's memory", .needs = METRIX)
{
	static const struct damage damages[] = {
		SET(text.address, 0xc0000000),
		SET(text.address, 0xc0100000),
		SET(data.memory_size, 0xb8000000),
	};

	for (int i = 0; i < COUNT(damages); i++) {
		store_damaged(&damages[i]);
		expect_error(exec_role("./program", ""), ENOEXEC);
	}
}
