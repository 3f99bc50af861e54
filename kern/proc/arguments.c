/*
 * A new program's stack. From the stack pointer upwards, it finds:
 *
 *	argc, argv[0]..., null, envp[0]..., null, the auxiliary vector (for Linux's C libraries), the strings
 *
 * The strings start at a fixed address with room above it, so each is copied just once, straight from the old
 * address space to the new, without being measured first. The stack's region then ends where they do.
 */
#include "kern/proc/exec.h"

#include "arch/x86/user.h"
#include "kern/compat/compat.h"
#include "kern/lib/string.h"

#define LONGEST_STRING (128 * KB) /* with its NUL */

/* Part of the way up a page, so that a small program's strings and stack share one. */
#define STRINGS_START (STACK_CEILING - ARG_MAX - PAGE_SIZE / 2)

/* Where the next pointer and the next string go, in the new space. */
struct builder {
	struct address_space *space;
	uintptr_t next_word, next_string, strings_limit;
	uint32_t *word; /* where the kernel sees next_word; null at first */
};

/* Returns the length of a vector in user memory, or -EFAULT or -E2BIG. */
static int count_strings(char *const *vector)
{
	for (int count = 0; count < (int)(ARG_MAX / sizeof(char *)); count++) {
		char *string = NULL;

		if (vector && copy_from_user(&string, &vector[count], sizeof string) < 0)
			return -EFAULT;
		if (!string)
			return count;
	}
	return -E2BIG;
}

static int put_word(struct builder *builder, uint32_t value)
{
	if (!builder->word || builder->next_word % PAGE_SIZE == 0) { /* it is the first in its page */
		int error = space_reach(builder->space, builder->next_word, (void **)&builder->word);

		if (error)
			return error;
	}
	*builder->word++ = value;
	builder->next_word += sizeof value;
	return 0;
}

/* These two copy a string to the new stack, and add a pointer to it. */
static int put_kernel_string(struct builder *builder, const char *string)
{
	uintptr_t start = builder->next_string;
	size_t size = strlen(string) + 1;

	if (size > builder->strings_limit - start)
		return -E2BIG;
	builder->next_string += size;
	int error = space_write(builder->space, start, string, size);
	return error ? error : put_word(builder, start);
}

static int put_user_string(struct builder *builder, const char *string)
{
	uintptr_t start = builder->next_string, limit = MIN(builder->strings_limit, start + LONGEST_STRING);

	/* A page at a time, since the new space's pages are not neighbours in the kernel's view. */
	for (uintptr_t at = start, room; at < limit; at += room) {
		void *place;
		int error = space_reach(builder->space, at, &place);

		if (error)
			return error;
		room = MIN(PAGE_SIZE - at % PAGE_SIZE, limit - at);
		int length = copy_string_from_user(place, string + (at - start), room);
		if (length >= 0) {
			builder->next_string = at + length + 1;
			return put_word(builder, start);
		}
		if (length != -ENAMETOOLONG)
			return length;
	}
	return -E2BIG;
}

/* Puts the strings from `first` up to `count`, and the null that ends their vector. */
static int put_vector(struct builder *builder, char *const *vector, int first, int count)
{
	for (int i = first; i < count; i++) {
		char *string;
		int error = copy_from_user(&string, &vector[i], sizeof string);

		if (!error)
			error = put_user_string(builder, string);
		if (error)
			return error;
	}
	return put_word(builder, 0);
}

int arguments_build_stack(struct exec *exec)
{
	int given = count_strings(exec->argv), variables = count_strings(exec->envp);

	if (given < 0 || variables < 0)
		return given < 0 ? given : variables;
	if (given == 0 && exec->inserted_count == 0) /* programs count on having an argv[0] */
		exec->inserted[exec->inserted_count++] = "";

	int first = exec->inserted_count > 0 && given > 0; /* inserted words replace argv[0] */
	unsigned argc = exec->inserted_count + given - first;
	size_t pointers = (argc + variables) * sizeof(char *);
	if (pointers > ARG_MAX)
		return -E2BIG;

	/* The three words are argc and the nulls that end the two vectors. */
	exec->stack_pointer =
	        ROUND_DOWN(STRINGS_START - AUXILIARY_SIZE - pointers - 3 * sizeof(uint32_t), 16);

	struct builder builder = { exec->space, exec->stack_pointer, STRINGS_START,
		                   STRINGS_START + ARG_MAX - pointers, NULL };
	int error = put_word(&builder, argc);
	for (unsigned i = exec->inserted_count; !error && i > 0; i--)
		error = put_kernel_string(&builder, exec->inserted[i - 1]);
	if (!error)
		error = put_vector(&builder, exec->argv, first, given);
	if (!error)
		error = put_vector(&builder, exec->envp, 0, variables);
	if (!error)
		error = compat_put_auxiliary(exec, builder.next_word);
	if (!error)
		exec->space->stack->end = ROUND_UP(builder.next_string, PAGE_SIZE);
	return error;
}
