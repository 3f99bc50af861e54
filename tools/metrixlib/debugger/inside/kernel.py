"""Reading the kernel's structures. Offsets come from the debugging information, so they suit any stage."""

from collections.abc import Iterator

from . import Value, gdb

KERNEL_BASE = 0xC0000000
USER_PROGRAMS = 0x08000000  # where the linker puts them
PAGE_SIZE = 4096
ENTRIES = 1024  # in a page table or a directory
PRESENT = 1
NAME_LENGTH = 15  # the kernel keeps this much of a program's name


def variable(name: str, file: str | None = None) -> Value:
    """A global, or a static of `file`, even where a local variable hides it."""
    if file:
        return gdb.parse_and_eval(f"'{file}'::{name}")
    return gdb.lookup_global_symbol(name).value()


def pointer(address: int, struct: Value) -> Value:
    """`struct` is a structure's tag, or a gdb.Type."""
    kind = gdb.lookup_type(f"struct {struct}") if isinstance(struct, str) else struct
    return gdb.Value(address).cast(kind.pointer())


def words(address: int, count: int) -> list[int]:
    data = bytes(gdb.selected_inferior().read_memory(address, 4 * count))
    return [int.from_bytes(data[start:start + 4], "little") for start in range(0, len(data), 4)]


def word(address: int) -> int:
    return words(address, 1)[0]


def table_at(entry: int) -> int:
    """Where the kernel sees the table or page that an entry points to."""
    return KERNEL_BASE + entry - entry % PAGE_SIZE


def read_through(directory: int, address: int, size: int) -> bytes:
    """Reads by way of a page directory that need not be loaded, as far as the pages are present."""
    data = b""
    while directory and len(data) < size:
        page, offset = divmod(address + len(data), PAGE_SIZE)
        entry = directory
        for index in divmod(page, ENTRIES):
            if not (entry := word(table_at(entry) + 4 * index)) & PRESENT:
                return data
        length = min(size - len(data), PAGE_SIZE - offset)
        data += bytes(gdb.selected_inferior().read_memory(table_at(entry) + offset, length))
    return data


def items(head: Value, struct: Value, member: str) -> Iterator[Value]:
    """Pointers to the structures on a list."""
    offset = int(pointer(0, struct)[member].address)
    link, seen = int(head["next"]), set()
    while link != int(head.address):
        if link in seen or link == 0:
            raise gdb.GdbError(f"A list is broken at {link:#x}, or is being changed.")
        seen.add(link)
        yield pointer(link - offset, struct)
        link = word(link)


def current_task() -> Value:
    if task := variable("current"):
        return task
    raise gdb.GdbError("There is no task yet: the kernel is still starting.")


def current_name() -> str:
    try:
        return str(current_task()["name"].string(errors="replace"))
    except (gdb.error, gdb.GdbError):
        return ""


def is_running(program: str) -> bool:
    return current_name() == program[:NAME_LENGTH]


def processes() -> Iterator[Value]:
    return items(variable("processes"), "process", "link")


def find_task(pid: str) -> Value:
    """The task of the process whose pid is this expression, or the current one if it is empty."""
    if not pid:
        return current_task()
    wanted = int(gdb.parse_and_eval(pid))
    for process in processes():
        if process["pid"] == wanted:
            return process["task"]
    raise gdb.GdbError(f"There is no process {wanted}; `ps` lists them.")


def is_user_address(address: int) -> bool:
    return USER_PROGRAMS <= address < KERNEL_BASE
