/* Arenas, scopes, and the strings and lists that grow in them. Nothing here returns NULL. */
#pragma once

#include <stddef.h>

struct arena {
	struct chunk *newest;
};

/* A point in time to which scope_end() goes back. */
struct scope {
	struct chunk *chunk;
	size_t used;
	struct undo *undo;
};

/* These two start as { 0 } and live in scratch memory. They must not grow inside an inner scope. */
struct buffer {
	char *text;
	size_t length, capacity;
};

struct list {
	char **items; /* ends in NULL, once there is an item */
	size_t count, capacity;
};

/* Memory that the caller frees. */
void *heap_allocate(size_t size);
char *heap_copy(const char *text);

void *arena_allocate(struct arena *arena, size_t size);
char *arena_copy(struct arena *arena, const char *text, size_t length);
void arena_free(struct arena *arena);

/* Memory that lasts until the innermost scope ends. */
void *scratch_allocate(size_t size);
char *scratch_copy(const char *text, size_t length);
char *scratch_join(const char *first, const char *second, const char *third);

struct scope scope_begin(void);
void scope_defer(void (*action)(void *), void *argument);
void scope_end(struct scope scope);

void buffer_append(struct buffer *buffer, const char *bytes, size_t length);
void buffer_add(struct buffer *buffer, char c);
void buffer_add_text(struct buffer *buffer, const char *text);
char *buffer_text(struct buffer *buffer);

void list_add(struct list *list, char *item);
void list_sort(struct list *list, size_t first);
