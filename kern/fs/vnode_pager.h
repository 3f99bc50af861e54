/* Mapping files into address spaces. */
#pragma once

#include "kern/fs/vnode.h"
#include "kern/vm/space.h"

extern const struct pager vnode_pager;

/* Returns a regular file's object, ready for a region to refer to. */
static inline struct object *vnode_object(struct vnode *vnode)
{
	vnode->object.pager = &vnode_pager;
	return &vnode->object;
}

/*
 * A reference to a program's file, which also keeps it from being written (ETXTBSY). Releasing it may sleep.
 */
static inline struct vnode *program_hold(struct vnode *program)
{
	program->executors++;
	return vnode_hold(program);
}

static inline void program_release(struct vnode *program)
{
	program->executors--;
	vnode_release(program);
}
