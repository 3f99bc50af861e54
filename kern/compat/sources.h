/* Where the pages of a mapping come from. Each returns a source with one reference, or null. */
#pragma once

#include "kern/fs/file.h"
#include "kern/vm/space.h"

/* Keeps the file open. */
struct page_source *file_source_create(struct file *file);

/* Pages of zeros, for relatives to share. */
struct page_source *zero_source_create(uint32_t pages);

/* The file behind a source, or null if it has none. */
struct file *source_file(const struct page_source *source);
