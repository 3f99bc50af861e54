/* The kernel's counters, gauges and knobs, through /dev/kstat. Failures return -1 and set errno. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define KSTAT_DEVICE "/dev/kstat"

enum kstat_kind {
	KSTAT_COUNTER, /* only rises, and wraps: subtract two readings as uint32_t */
	KSTAT_GAUGE,   /* a present amount */
	KSTAT_KNOB,    /* a setting that root may change */
};

struct kstat {
	enum kstat_kind kind;
	const char *name;
	uint32_t value;
	const char *description;
};

/* Every value, as of one moment. */
struct kstat_list {
	struct kstat *entries;
	size_t count;
	char *text; /* what the entries' strings point into */
};

/* After a successful read, release the list with kstat_free(). */
int kstat_read(struct kstat_list *list);
void kstat_free(struct kstat_list *list);

/* Returns NULL if the list has no such name. */
const struct kstat *kstat_find(const struct kstat_list *list, const char *name);

/* Shows `visit` every value in turn, and keeps none. A long description may be cut short. */
int kstat_scan(void (*visit)(const struct kstat *entry, void *context), void *context);

/* Returns "counter", "gauge" or "knob". */
const char *kstat_kind_name(enum kstat_kind kind);

/* Fails with ENOENT if there is no such name. */
int kstat_get(const char *name, uint32_t *value);

/* Fails with ENOENT (no such knob), ERANGE (outside the knob's range), or EACCES or EPERM (not root). */
int kstat_set(const char *name, uint32_t value);
