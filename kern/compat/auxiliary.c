/* The auxiliary vector: what a C library built for Linux needs to know as it starts. exec puts it on the
 * stack. */
#include "abi/elf.h"
#include "abi/time.h"
#include "kern/compat/compat.h"
#include "kern/core/random.h"
#include "kern/proc/exec.h"

#define AT_NULL 0
#define AT_PHDR 3
#define AT_PHENT 4
#define AT_PHNUM 5
#define AT_PAGESZ 6
#define AT_CLKTCK 17
#define AT_SECURE 23
#define AT_RANDOM 25

struct auxiliary {
	struct {
		uint32_t type, value;
	} facts[8];
	uint8_t random[16];
};

_Static_assert(sizeof(struct auxiliary) == AUXILIARY_SIZE, "exec leaves this much room");

int compat_put_auxiliary(const struct exec *exec, uintptr_t address)
{
	struct auxiliary auxiliary = { .facts = {
		                               { AT_PHDR, exec->segments },
		                               { AT_PHENT, sizeof(struct elf_segment) },
		                               { AT_PHNUM, exec->segment_count },
		                               { AT_PAGESZ, PAGE_SIZE },
		                               { AT_CLKTCK, CLK_TCK },
		                               { AT_SECURE, exec->is_set_id },
		                               { AT_RANDOM, address + offsetof(struct auxiliary, random) },
		                               { AT_NULL, 0 },
		                       } };

	random_fill(auxiliary.random, sizeof auxiliary.random);
	return space_write(exec->space, address, &auxiliary, sizeof auxiliary);
}
