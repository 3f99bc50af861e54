/*
 * UFS1 as it lies on the disk: little-endian, with 4.4BSD inodes. The kernel, newfs and fsck share this
 * module, so it does no I/O, never sleeps and allocates nothing.
 *
 * Space comes in blocks (say 8 KB), each made of 1, 2, 4 or 8 fragments (say 1 KB). Every disk address is a
 * fragment number. A file consists of whole blocks, except that a small one may end in a run of fragments.
 * The volume is cut into cylinder groups, so that an inode, its data and their maps can lie close together:
 *
 *     | data | spare superblock | group header and maps | inode table | data ...
 *
 * In group 0 the boot area and the primary superblock take the place of the first "data", and the second
 * begins with the summary array: a copy of every group's counts. Comments give BSD's name for each field.
 * Fields that the kernel never looks at are padding here; user/lib/ufs.h names those that newfs must fill in.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define UFS_SUPERBLOCK_OFFSET 8192 /* in bytes */
#define UFS_SUPERBLOCK_MAX 8192
#define UFS2_SUPERBLOCK_OFFSET 65536
#define UFS_MAGIC 0x00011954u
#define UFS2_MAGIC 0x19540119u
#define UFS_GROUP_MAGIC 0x00090255u

#define UFS_SECTOR_SHIFT 9
#define UFS_SECTOR_SIZE 512
#define UFS_MIN_BLOCK 4096
#define UFS_MAX_BLOCK 32768
#define UFS_MAX_FRAGMENTS 8 /* per block */
#define UFS_MAX_CLUSTER 16
#define UFS_MAX_GROUP_INODES 65535

#define UFS_ROOT_INODE 2 /* 0 and 1 hold nothing, but are marked in use */
#define UFS_DIRECT 12
#define UFS_INDIRECT 3
#define UFS_INLINE_LINK 60 /* room for a link's target in the inode */
#define UFS_LINK_MAX 32767
#define UFS_CHUNK 512 /* directory entries tile chunks of this size, so each is written atomically */

#define UFS_CLEAN 1
#define UFS_INODE_FORMAT_44BSD 2
#define UFS_GROUP_FORMAT_DYNAMIC 1
#define UFS_FLAG_SOFT_UPDATES 0x002
#define UFS_FLAG_JOURNALS 0x148 /* FreeBSD's two kinds and NetBSD's */
#define UFS_FLAG_WIDE 0x080     /* in old_flags: the 64-bit fields are valid. Clear in the "classic" style. */

/* The top four bits of an inode's mode, and the type in a directory entry. */
#define UFS_TYPE_SHIFT 12
enum ufs_type {
	UFS_FIFO = 1,
	UFS_CHARACTER = 2,
	UFS_DIRECTORY = 4,
	UFS_BLOCK = 6,
	UFS_REGULAR = 8,
	UFS_SYMLINK = 10,
	UFS_SOCKET = 12,
};

/* An entry's type while its directory is being renamed away. Other systems read it as "unknown". */
#define UFS_LEAVING 0

struct ufs_counts {
	int32_t directories;
	int32_t free_blocks;
	int32_t free_inodes;
	int32_t free_fragments; /* those outside wholly free blocks */
};

struct ufs_superblock {
	uint32_t unused0[2];
	uint32_t spare_offset;        /* sblkno: these four count fragments from ufs_group_start() */
	uint32_t header_offset;       /* cblkno */
	uint32_t inodes_offset;       /* iblkno */
	uint32_t data_offset;         /* dblkno */
	uint32_t stagger;             /* cgoffset: spread the metadata over the platters of old disks */
	uint32_t stagger_mask;        /* cgmask */
	uint32_t time;                /* of the last write */
	uint32_t fragments;           /* size */
	uint32_t data_fragments;      /* dsize */
	uint32_t groups;              /* ncg */
	uint32_t block_size;          /* bsize */
	uint32_t fragment_size;       /* fsize */
	uint32_t fragments_per_block; /* frag */
	uint32_t reserved_percent;    /* minfree: kept for root */
	uint32_t unused1[2];
	uint32_t block_mask;     /* bmask: -block_size */
	uint32_t fragment_mask;  /* fmask: -fragment_size */
	uint32_t block_shift;    /* bshift */
	uint32_t fragment_shift; /* fshift */
	uint32_t unused2[2];
	uint32_t fragments_per_block_shift;  /* fragshift */
	uint32_t sectors_per_fragment_shift; /* fsbtodb */
	uint32_t superblock_size;            /* sbsize */
	uint32_t unused3[2];
	uint32_t addresses_per_block; /* nindir */
	uint32_t inodes_per_block;    /* inopb */
	uint32_t unused4[5];
	uint32_t id[2];
	uint32_t summary_address; /* csaddr */
	uint32_t summary_size;    /* cssize, in bytes */
	uint32_t header_size;     /* cgsize, in bytes */
	uint32_t unused5[3];
	uint32_t cylinders;           /* ncyl */
	uint32_t cylinders_per_group; /* cpg */
	uint32_t inodes_per_group;    /* ipg */
	uint32_t fragments_per_group; /* fpg */
	struct ufs_counts totals;     /* cstotal */
	uint8_t modified;             /* fmod */
	uint8_t clean;                /* anything but UFS_CLEAN is dirty */
	uint8_t read_only;            /* ronly */
	uint8_t old_flags;
	uint8_t unused6[796];
	int64_t wide_totals[4]; /* in the order of struct ufs_counts */
	uint8_t unused7[32];
	int64_t wide_time;
	uint8_t unused8[232];
	uint32_t flags;
	uint32_t max_cluster;  /* contigsumsize: 0 if the groups have no cluster tables */
	uint32_t inline_link;  /* maxsymlinklen: shorter targets lie in the inode */
	uint32_t inode_format; /* inodefmt */
	uint8_t unused9[28];
	uint32_t group_format;         /* postblformat */
	uint32_t rotational_positions; /* nrpos */
	uint32_t unused10[2];
	uint32_t magic;
};

/* The fixed part of a cylinder group's header. Its tables follow, at the byte offsets that it gives. */
struct ufs_group {
	uint32_t unused0;
	uint32_t magic;
	uint32_t time;
	uint32_t number;    /* cgx */
	uint16_t cylinders; /* ncyl */
	uint16_t inodes;    /* niblk */
	uint32_t fragments; /* ndblk: metadata included */
	struct ufs_counts counts;
	uint32_t block_rotor; /* the rotors are hints, unchecked: where the last search ended */
	uint32_t fragment_rotor;
	uint32_t inode_rotor;
	int32_t free_runs[UFS_MAX_FRAGMENTS]; /* frsum: [k] counts free runs of exactly k fragments */
	uint32_t cylinder_totals_offset;      /* btotoff */
	uint32_t rotational_offset;           /* boff */
	uint32_t inode_map_offset;            /* iusedoff: 1 = in use */
	uint32_t fragment_map_offset;         /* freeoff: 1 = free */
	uint32_t end_offset;                  /* nextfreeoff */
	uint32_t cluster_counts_offset;       /* clustersumoff: [k] counts runs of k free blocks; no [0] */
	uint32_t cluster_map_offset;          /* clusteroff: 1 = the block is wholly free */
	uint32_t cluster_blocks;              /* nclusterblks */
	uint32_t unused1[5];
	int64_t wide_time;
	uint32_t unused2[6];
};

struct ufs_inode {
	uint16_t mode; /* 0 = free */
	int16_t links;
	uint16_t old_ids[2];
	uint64_t size;
	uint32_t atime, atime_nanoseconds;
	uint32_t mtime, mtime_nanoseconds;
	uint32_t ctime, ctime_nanoseconds;
	union {
		struct {
			uint32_t direct[UFS_DIRECT];     /* 0 is a hole */
			uint32_t indirect[UFS_INDIRECT]; /* single, double, triple */
		};
		char link[UFS_INLINE_LINK];
		uint32_t device;
	};
	uint32_t flags;
	uint32_t sectors; /* blocks: space held, indirect blocks included */
	uint32_t generation;
	uint32_t uid, gid;
	uint32_t unused[2];
};

struct ufs_entry {
	uint32_t inode;  /* 0 = unused */
	uint16_t length; /* reclen: the distance to the next entry */
	uint8_t type;
	uint8_t name_length;
	char name[]; /* ends with a NUL */
};

_Static_assert(sizeof(struct ufs_superblock) == 1376, "superblock");
_Static_assert(sizeof(struct ufs_group) == 168, "group header");
_Static_assert(sizeof(struct ufs_inode) == 128, "inode");

/*
 * Validation. Each check returns NULL if all is well, and otherwise a text that names the cause. Everything
 * further down trusts a superblock and a group header that have passed.
 */

/* On success, all metadata lies inside the volume, and inode numbers and addresses fit in 31 bits. */
const char *ufs_check_superblock(const struct ufs_superblock *super, uint64_t device_bytes);

/* UFS2 leaves our superblock's place empty: when that has no magic, try UFS2_SUPERBLOCK_OFFSET with this. */
bool ufs_is_version2(const struct ufs_superblock *super);

/* Why a valid volume must not be written. It does not look at the clean flag. */
const char *ufs_check_writable(const struct ufs_superblock *super);

/* `group` is header_size bytes. On success its tables lie inside them; what they say may still be wrong. */
const char *ufs_check_group(const struct ufs_superblock *super, const struct ufs_group *group,
                            uint32_t number);

/* `offset` is the entry's place in its directory or chunk. The name's own bytes are not examined. */
const char *ufs_check_entry(const struct ufs_superblock *super, const struct ufs_entry *entry,
                            uint32_t offset);

/* Whether the `count` (1 or more) fragments at `address` lie in one block, and clear of all metadata. */
bool ufs_is_data(const struct ufs_superblock *super, uint32_t address, uint32_t count);

/*
 * Updates. Each changes a map together with all that is derived from it, in the group and in super->totals.
 * The caller then copies group->counts to the summary array. Each returns false, with nothing changed, if the
 * item is outside the group or (even in part) in the wanted state already: the volume is damaged.
 */

enum ufs_state { UFS_FREE, UFS_USED };

/* `first` counts from the group's base. The `count` fragments must lie in one block. */
bool ufs_mark_fragments(struct ufs_superblock *super, struct ufs_group *group, uint32_t first, uint32_t count,
                        enum ufs_state state);

/* `index` counts from the group's first inode. */
bool ufs_mark_inode(struct ufs_superblock *super, struct ufs_group *group, uint32_t index, bool directory,
                    enum ufs_state state);

/* Call before writing the superblock: sets its time, and refreshes the wide copies if it has them. */
void ufs_stamp_superblock(struct ufs_superblock *super, uint32_t now);

#define ufs_is_classic(super) (!((super)->old_flags & UFS_FLAG_WIDE))

/* Address arithmetic. */

static inline uint32_t ufs_group_base(const struct ufs_superblock *super, uint32_t number)
{
	return number * super->fragments_per_group;
}

/* Where a group's metadata is counted from. It is the base, except on old disks that stagger it. */
static inline uint32_t ufs_group_start(const struct ufs_superblock *super, uint32_t number)
{
	return number * super->fragments_per_group + super->stagger * (number & ~super->stagger_mask);
}

/* The last group may be short. */
static inline uint32_t ufs_group_fragments(const struct ufs_superblock *super, uint32_t number)
{
	uint32_t rest = super->fragments - ufs_group_base(super, number);

	return rest < super->fragments_per_group ? rest : super->fragments_per_group;
}

static inline uint32_t ufs_header_address(const struct ufs_superblock *super, uint32_t number)
{
	return ufs_group_start(super, number) + super->header_offset;
}

static inline uint32_t ufs_inode_count(const struct ufs_superblock *super)
{
	return super->groups * super->inodes_per_group;
}

/* The address of the block that holds an inode, which is entry `inode % inodes_per_block` there. */
static inline uint32_t ufs_inode_block(const struct ufs_superblock *super, uint32_t inode)
{
	uint32_t table = ufs_group_start(super, inode / super->inodes_per_group) + super->inodes_offset;
	uint32_t block = inode % super->inodes_per_group / super->inodes_per_block;

	return table + (block << super->fragments_per_block_shift);
}

static inline uint32_t ufs_bytes_to_fragments(const struct ufs_superblock *super, uint32_t bytes)
{
	return (bytes + super->fragment_size - 1) >> super->fragment_shift;
}

/* The length of block `index` in a file of `size` bytes that reaches it: only a direct tail is partial. */
static inline uint32_t ufs_block_fragments(const struct ufs_superblock *super, uint64_t size, uint32_t index)
{
	if (index >= UFS_DIRECT || size >= (index + 1) << super->block_shift)
		return super->fragments_per_block;
	return ufs_bytes_to_fragments(super, (uint32_t)size & ~super->block_mask);
}

/* Bitmaps. */

#define UFS_MAP_BYTES(bits) (((bits) + 7) / 8)

static inline bool ufs_bit(const uint8_t *map, uint32_t index)
{
	return map[index / 8] >> index % 8 & 1;
}

static inline void ufs_flip_bit(uint8_t *map, uint32_t index)
{
	map[index / 8] ^= 1u << index % 8;
}

static inline uint8_t *ufs_inode_map(struct ufs_group *group)
{
	return (uint8_t *)group + group->inode_map_offset;
}

static inline uint8_t *ufs_fragment_map(struct ufs_group *group)
{
	return (uint8_t *)group + group->fragment_map_offset;
}

/* What ufs_block_bits() returns for a wholly free block. */
static inline uint32_t ufs_whole_block(const struct ufs_superblock *super)
{
	return (1u << super->fragments_per_block) - 1;
}

/* The fragment map's bits for the block that starts at fragment `first` of the group. */
static inline uint32_t ufs_block_bits(const struct ufs_superblock *super, struct ufs_group *group,
                                      uint32_t first)
{
	return ufs_fragment_map(group)[first / 8] >> first % 8 & ufs_whole_block(super);
}

/* Inodes and directories. */

/* False where a device number or a short link's target lies in place of the addresses. */
static inline bool ufs_has_addresses(const struct ufs_superblock *super, const struct ufs_inode *inode)
{
	enum ufs_type type = inode->mode >> UFS_TYPE_SHIFT;

	return type == UFS_REGULAR || type == UFS_DIRECTORY ||
	       (type == UFS_SYMLINK && inode->size >= super->inline_link);
}

/* The bytes that an entry needs: its name, a NUL, and padding to a multiple of 4. */
static inline uint32_t ufs_entry_size(uint32_t name_length)
{
	return sizeof(struct ufs_entry) + ((name_length + 4) & ~3u);
}

/* Sets all of an entry but its length. `name` need not end with a NUL. */
void ufs_fill_entry(struct ufs_entry *entry, uint32_t inode, enum ufs_type type, const char *name,
                    uint32_t name_length);

/* Makes the first chunk of a new directory: "." and "..". */
void ufs_fill_first_chunk(void *chunk, uint32_t self, uint32_t parent);
