/*
 * Pass 1: which inodes are in use, and which fragments they own.
 *
 * It takes two steps. The survey reads every inode and changes nothing: what looks like a damaged indirect
 * block may yet turn out to be another file's data. Once all owners are known, the troubled inodes are
 * mended. Where two own the same fragment, one gets a copy, so whichever was right keeps its contents.
 */
#include <stdlib.h>
#include <string.h>

#include "user/bin/fsck/fsck.h"

#define MAX_ROUNDS 8
#define MAX_LINK_TARGET 4096

enum purpose { SURVEY, MEND, RELEASE };

enum fault {
	STALE_ADDRESS,
	EXTRA_ADDRESS,
	BAD_ADDRESS,
	SHARED,
	NO_COPY,
	DIRECTORY_SIZE,
	WRONG_SECTORS,
	BAD_INODE,
	NOT_BLANK
};

static const struct {
	enum severity severity;
	const char *text, *remedy;
} faults[] = {
	[STALE_ADDRESS] = { ROUTINE, "indirect address past the end", "clear it" },
	[EXTRA_ADDRESS] = { SERIOUS, "direct address past the end", "clear it" },
	[BAD_ADDRESS] = { SERIOUS, "address outside the data area", "leave a hole" },
	[SHARED] = { SERIOUS, "owns fragments that are owned twice", "give each owner a copy" },
	[NO_COPY] = { SERIOUS, "no room for a copy", "leave a hole" },
	[DIRECTORY_SIZE] = { SERIOUS, "directory has a hole or a bad size", "keep the sound part" },
	[WRONG_SECTORS] = { ROUTINE, "wrong count of sectors", "correct it" },
	[BAD_INODE] = { SERIOUS, "impossible type or size", "clear the inode" },
	[NOT_BLANK] = { SERIOUS, "free, yet has a size or an address", "clear the inode" },
};

/* One journey through a file's addresses. */
struct walk {
	enum purpose purpose;
	uint32_t number;
	uint64_t size, blocks;
	uint32_t fragments; /* found so far */
	uint32_t faults;    /* a bit for each kind found so far */
};

static uint8_t *shared; /* fragments with several owners; NULL if there are none */
static uint8_t *kept;   /* those of them that an owner has been allowed to keep */
static uint32_t repeats_left;
static bool survey_again;

/* Notes a fault, and returns whether to repair it now. Each kind is reported once per inode. */
static bool found(struct walk *walk, enum fault fault)
{
	bool first = !(walk->faults & 1u << fault);

	walk->faults |= 1u << fault;
	if (walk->purpose != MEND)
		return false;
	if (first)
		problem(faults[fault].severity, faults[fault].remedy, "inode %u: %s", walk->number,
		        faults[fault].text);
	/* Serious repairs change who owns what. */
	survey_again |= faults[fault].severity == SERIOUS;
	return mode != MODE_NO;
}

/* Indirect blocks that point at each other can describe billions of blocks, so repeat visits are rationed. */
static bool may_repeat(int level)
{
	if (level == 0)
		return true;
	if (repeats_left == 0)
		return false;
	repeats_left--;
	return true;
}

/* Returns false if the walk must not go below this block. */
static bool claim(uint32_t address, uint32_t count, int level)
{
	bool repeated = map_any(used_fragments, address, count);

	if (repeated) {
		if (!shared)
			shared = map_create();
		map_set(shared, address, count, true);
	}
	map_set(used_fragments, address, count, true);
	return !repeated || may_repeat(level);
}

/*
 * Finds a home for one owner of shared fragments; 0 if there is none. The first owner of data keeps it.
 * An indirect block is moved if at all possible, as mending it in place would spoil it for the others.
 */
static uint32_t separate(struct walk *walk, uint32_t address, uint32_t count, int level)
{
	bool first = !map_any(kept, address, count), repair = found(walk, SHARED);
	uint32_t home = 0;

	if (may_repeat(level)) {
		if (!repair)
			return address;
		if (level > 0 || !first)
			home = fragments_allocate(count);
	}
	if (!home && first) {
		map_set(kept, address, count, true);
		home = address;
	}
	if (!home && repair)
		found(walk, NO_COPY);
	return home;
}

/*
 * Visits a block (level 0) or a tree of them, which starts at the file's block `index`. Returns what the
 * pointer to it should be; what that points at is on the disk by then.
 */
static uint32_t visit(struct walk *walk, uint32_t address, int level, uint64_t index)
{
	static uint32_t buffers[UFS_INDIRECT + 1][UFS_MAX_BLOCK / sizeof(uint32_t)];
	uint32_t *contents = buffers[level], home = address;
	bool direct = index < UFS_DIRECT;

	if (index >= walk->blocks)
		return found(walk, direct ? EXTRA_ADDRESS : STALE_ADDRESS) ? 0 : address;

	uint32_t count = direct ? ufs_block_fragments(super, walk->size, index) : super->fragments_per_block;

	if (!ufs_is_data(super, address, count))
		return found(walk, BAD_ADDRESS) ? 0 : address;
	if (walk->purpose == RELEASE)
		map_set(used_fragments, address, count, false);
	else if (walk->purpose == SURVEY && !claim(address, count, level))
		return address;
	else if (walk->purpose == MEND && shared && map_any(shared, address, count))
		home = separate(walk, address, count, level);
	if (!home)
		return 0;
	walk->fragments += count;

	bool changed = home != address;

	if (level > 0 || changed)
		device_read(&device, ufs_address_to_byte(super, address), contents,
		            count << super->fragment_shift);
	for (uint32_t i = 0; level > 0 && i < super->addresses_per_block; i++) {
		uint32_t child = contents[i];

		if (child) {
			int span_shift = (level - 1) * __builtin_ctz(super->addresses_per_block);

			contents[i] = visit(walk, child, level - 1, index + ((uint64_t)i << span_shift));
			changed |= contents[i] != child;
		}
	}
	if (changed && walk->purpose == MEND && mode != MODE_NO)
		write_through(ufs_address_to_byte(super, home), contents, count << super->fragment_shift);
	return home;
}

static void visit_all(struct walk *walk, struct ufs_inode *inode)
{
	uint64_t index = UFS_DIRECT, span = 1;

	walk->size = inode->size;
	walk->blocks = (inode->size + super->block_size - 1) >> super->block_shift;
	for (int i = 0; i < UFS_DIRECT; i++)
		if (inode->direct[i])
			inode->direct[i] = visit(walk, inode->direct[i], 0, i);
	for (int i = 0; i < UFS_INDIRECT; i++) {
		if (inode->indirect[i])
			inode->indirect[i] = visit(walk, inode->indirect[i], i + 1, index);
		span *= super->addresses_per_block;
		index += span;
	}
}

static bool is_possible(const struct ufs_inode *inode)
{
	uint64_t fan = super->addresses_per_block;

	switch (ufs_inode_type(inode)) {
	case UFS_REGULAR:
		return inode->size <= (UFS_DIRECT + fan + fan * fan + fan * fan * fan) << super->block_shift;
	case UFS_SYMLINK:
		return inode->size <= MAX_LINK_TARGET &&
		       (!ufs_has_addresses(super, inode) || inode->direct[0]);
	case UFS_DIRECTORY:
	case UFS_FIFO:
	case UFS_CHARACTER:
	case UFS_BLOCK:
	case UFS_SOCKET:
		return true;
	}
	return false;
}

static bool is_blank(const struct ufs_inode *inode)
{
	uint32_t addresses = 0;

	for (int i = 0; i < UFS_DIRECT; i++)
		addresses |= inode->direct[i];
	for (int i = 0; i < UFS_INDIRECT; i++)
		addresses |= inode->indirect[i];
	return !inode->mode && !inode->size && !addresses;
}

/* Finds an inode's faults, and corrects them in *inode. */
static void examine(struct walk *walk, struct ufs_inode *inode)
{
	if (!is_possible(inode)) {
		found(walk, inode->mode ? BAD_INODE : NOT_BLANK);
		*inode = (struct ufs_inode){ .generation = inode->generation };
		return;
	}
	if (ufs_inode_type(inode) == UFS_DIRECTORY) {
		uint32_t size = directory_sound_size(inode);

		if (size != inode->size) {
			found(walk, DIRECTORY_SIZE);
			walk->faults |=
			        1u << EXTRA_ADDRESS | 1u << STALE_ADDRESS; /* they follow from the cut */
			inode->size = size;
		}
	}
	if (ufs_has_addresses(super, inode))
		visit_all(walk, inode);
	if (inode->sectors != walk->fragments << super->sectors_per_fragment_shift) {
		found(walk, WRONG_SECTORS);
		inode->sectors = walk->fragments << super->sectors_per_fragment_shift;
	}
}

/* Returns whether the inode is troubled. */
static bool survey_inode(uint32_t number, struct ufs_inode *inode)
{
	struct walk walk = { .purpose = SURVEY, .number = number };

	examine(&walk, inode);
	*state_of(number) = (struct inode_state){
		.type = ufs_inode_type(inode),
		.troubled = walk.faults != 0,
		.surplus = inode->links,
	};
	if (ufs_inode_type(inode) == UFS_DIRECTORY && inode->size > 0)
		directory_remember(number);
	return walk.faults != 0;
}

/* Returns whether there is anything to mend. The inode maps may be stale, so every inode is read. */
static bool survey(void)
{
	struct ufs_inode *inodes = allocate(1, DEVICE_PIECE);
	bool troubled = false;

	tables_reset();
	for (uint32_t first = 0, count; first < ufs_inode_count(super); first += count) {
		count = MIN(super->inodes_per_group - first % super->inodes_per_group,
		            DEVICE_PIECE / sizeof(*inodes));
		device_read(&device, ufs_address_to_byte(super, ufs_inode_block(super, first)), inodes,
		            count * sizeof(*inodes));
		for (uint32_t i = first ? 0 : UFS_ROOT_INODE; i < count; i++)
			if (!is_blank(&inodes[i]))
				troubled |= survey_inode(first + i, &inodes[i]);
	}
	free(inodes);
	return troubled || shared;
}

static void mend(void)
{
	if (shared)
		kept = map_create();
	for (uint32_t number = 0; (number = next_inode(number));) {
		/* The first owner of a shared fragment looked innocent in the survey. */
		if (!state_of(number)->troubled && !shared)
			continue;

		struct walk walk = { .purpose = MEND, .number = number };
		struct ufs_inode inode = inode_read(number);

		examine(&walk, &inode);
		if (walk.faults && mode != MODE_NO)
			inode_write(number, &inode);
	}
	free(shared);
	free(kept);
	shared = kept = NULL;
}

void check_inodes(void)
{
	uint32_t ration = super->fragments / super->addresses_per_block + super->addresses_per_block;

	for (int round = 0; round < MAX_ROUNDS; round++) {
		repeats_left = ration;
		if (!survey())
			return;
		repeats_left = ration;
		survey_again = false;
		mend();
		if (!survey_again || mode == MODE_NO)
			return;
	}
	give_up(STATUS_ERRORS_LEFT, "inodes are still damaged after %d rounds of repair; run fsck again",
	        MAX_ROUNDS);
}

/* Frees an inode that has been mended, and then its space. */
void inode_delete(uint32_t number)
{
	struct walk walk = { .purpose = RELEASE, .number = number };
	struct ufs_inode inode = inode_read(number);

	inode_write(number, &(struct ufs_inode){ .generation = inode.generation });
	*state_of(number) = (struct inode_state){ 0 };
	if (ufs_has_addresses(super, &inode))
		visit_all(&walk, &inode);
}
