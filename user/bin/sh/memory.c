/*
 * Memory that is freed in bulk.
 *
 * An arena hands out pieces of large chunks and frees them all at once. One arena, the scratch
 * arena, is used like a stack: every command runs in a scope, and the end of the scope frees
 * whatever the command allocated. That is why a loop does not grow, however long it runs.
 *
 * A scope also holds actions that undo temporary changes, such as a redirection. They run
 * when the scope ends, whether it does so normally or because of an error.
 */
#include "memory.h"
#include "shell.h"

#include <stdlib.h>
#include <string.h>

enum { CHUNK_SIZE = 1000, FIRST_BUFFER_CAPACITY = 32, FIRST_LIST_CAPACITY = 8 };

struct chunk {
	struct chunk *older;
	size_t size, used;
	char bytes[];
};

struct undo {
	struct undo *older;
	void (*action)(void *);
	void *argument;
};

static struct arena scratch;
static struct undo *newest_undo;

static void *allocate_uncleared(size_t size)
{
	void *memory = malloc(size);
	if (!memory)
		fail("out of memory");
	return memory;
}

/* The memory is zeroed. */
void *heap_allocate(size_t size)
{
	return memset(allocate_uncleared(size), 0, size);
}

char *heap_copy(const char *text)
{
	size_t size = strlen(text) + 1;
	return memcpy(allocate_uncleared(size), text, size);
}

static void *take(struct arena *arena, size_t size)
{
	size = (size + sizeof(void *) - 1) & ~(sizeof(void *) - 1);
	struct chunk *chunk = arena->newest;
	if (!chunk || chunk->size - chunk->used < size) {
		size_t room = size > CHUNK_SIZE ? size : CHUNK_SIZE;
		chunk = allocate_uncleared(sizeof(*chunk) + room);
		chunk->older = arena->newest;
		chunk->size = room;
		chunk->used = 0;
		arena->newest = chunk;
	}
	chunk->used += size;
	return chunk->bytes + chunk->used - size;
}

/* The memory is zeroed. */
void *arena_allocate(struct arena *arena, size_t size)
{
	return memset(take(arena, size), 0, size);
}

char *arena_copy(struct arena *arena, const char *text, size_t length)
{
	char *copy = take(arena, length + 1);
	copy[length] = '\0';
	return memcpy(copy, text, length);
}

static void free_chunks_after(struct arena *arena, const struct chunk *kept)
{
	while (arena->newest != kept) {
		struct chunk *chunk = arena->newest;
		arena->newest = chunk->older;
		free(chunk);
	}
}

void arena_free(struct arena *arena)
{
	free_chunks_after(arena, NULL);
}

void *scratch_allocate(size_t size)
{
	return arena_allocate(&scratch, size);
}

char *scratch_copy(const char *text, size_t length)
{
	return arena_copy(&scratch, text, length);
}

char *scratch_join(const char *first, const char *second, const char *third)
{
	char *joined = take(&scratch, strlen(first) + strlen(second) + strlen(third) + 1);
	return strcat(strcat(strcpy(joined, first), second), third);
}

struct scope scope_begin(void)
{
	return (struct scope){ scratch.newest, scratch.newest ? scratch.newest->used : 0, newest_undo };
}

/* Has `action` run when the scope ends. This can fail, so call it before making the change. */
void scope_defer(void (*action)(void *), void *argument)
{
	struct undo *undo = take(&scratch, sizeof(*undo));
	*undo = (struct undo){ newest_undo, action, argument };
	newest_undo = undo;
}

void scope_end(struct scope scope)
{
	while (newest_undo != scope.undo) {
		struct undo *undo = newest_undo;
		newest_undo = undo->older;
		undo->action(undo->argument);
	}
	free_chunks_after(&scratch, scope.chunk);
	if (scope.chunk)
		scope.chunk->used = scope.used;
}

void buffer_append(struct buffer *buffer, const char *bytes, size_t length)
{
	if (buffer->length + length >= buffer->capacity) {
		size_t capacity = 2 * buffer->length + length + FIRST_BUFFER_CAPACITY;
		char *text = take(&scratch, capacity);
		if (buffer->length)
			memcpy(text, buffer->text, buffer->length);
		buffer->text = text;
		buffer->capacity = capacity;
	}
	memcpy(buffer->text + buffer->length, bytes, length);
	buffer->length += length;
}

void buffer_add(struct buffer *buffer, char c)
{
	if (buffer->length + 1 < buffer->capacity)
		buffer->text[buffer->length++] = c;
	else
		buffer_append(buffer, &c, 1);
}

void buffer_add_text(struct buffer *buffer, const char *text)
{
	buffer_append(buffer, text, strlen(text));
}

/* Returns the contents as a string, which is good until the buffer next changes. */
char *buffer_text(struct buffer *buffer)
{
	if (!buffer->text)
		return scratch_allocate(1);
	buffer->text[buffer->length] = '\0';
	return buffer->text;
}

void list_add(struct list *list, char *item)
{
	if (list->count + 1 >= list->capacity) {
		size_t capacity = 2 * list->count + FIRST_LIST_CAPACITY;
		char **items = take(&scratch, capacity * sizeof(*items));
		if (list->count)
			memcpy(items, list->items, list->count * sizeof(*items));
		list->items = items;
		list->capacity = capacity;
	}
	list->items[list->count++] = item;
	list->items[list->count] = NULL;
}

static int compare_items(const void *left, const void *right)
{
	return strcmp(*(char *const *)left, *(char *const *)right);
}

/* Sorts the items from index `first` on. */
void list_sort(struct list *list, size_t first)
{
	if (list->count > first)
		qsort(list->items + first, list->count - first, sizeof(*list->items), compare_items);
}
