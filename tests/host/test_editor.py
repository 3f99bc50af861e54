"""build/compile_commands.json, as judged by clangd through the Language Server Protocol."""

import contextlib
import json
import subprocess

import pytest

from course_support import Clone, tree
from metrixlib.host import TOP, find_program
from metrixlib.instructor.redact import source_names

DATABASE = "build/compile_commands.json"


class Editor:
    def __init__(self, top, server):
        self.top, self.server, self.is_indexed = top, server, False
        self.ask("initialize", rootUri=top.as_uri(), capabilities={"window": {"workDoneProgress": True}})

    def send(self, **message):
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        self.server.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.server.stdin.flush()

    def receive(self):
        length = int(self.server.stdout.readline().split()[1])
        self.server.stdout.readline()
        message = json.loads(self.server.stdout.read(length))
        if message.get("method") == "window/workDoneProgress/create":
            self.send(id=message["id"], result=None)
        elif message.get("method") == "$/progress":
            self.is_indexed = message["params"]["value"]["kind"] == "end"
        return message

    def await_index(self):
        while not self.is_indexed:
            self.receive()

    def ask(self, method, **parameters):
        self.send(id="ours", method=method, params=parameters)
        return next(each for each in iter(self.receive, None) if each.get("id") == "ours")["result"]

    @contextlib.contextmanager
    def opened(self, name, text):
        """Gives the errors and warnings that an editor would show."""
        uri = (self.top / name).as_uri()
        self.send(method="textDocument/didOpen",
                  params={"textDocument": {"uri": uri, "languageId": "c", "version": 1, "text": text}})
        report = next(each["params"] for each in iter(self.receive, None)
                      if "diagnostics" in each.get("params", {}) and "version" in each["params"])
        yield [f"{name}:{each['range']['start']['line'] + 1}: {each['message']}"
               for each in report["diagnostics"]]
        self.send(method="textDocument/didClose", params={"textDocument": {"uri": uri}})

    def complaints(self, name, added=""):
        with self.opened(name, (self.top / name).read_text() + added) as complaints:
            return complaints

    def definition(self, name, word):
        """The file that has the definition of the last `word` in this one."""
        text = (self.top / name).read_text()
        *lines, last = text[:text.rindex(word)].split("\n")
        with self.opened(name, text):
            [place] = self.ask("textDocument/definition", textDocument={"uri": (self.top / name).as_uri()},
                               position={"line": len(lines), "character": len(last)})
        return place["uri"].removeprefix(self.top.as_uri() + "/")


@contextlib.contextmanager
def editing(top, index=False):
    command = [find_program("clangd"), f"--background-index={index}", "--log=error", "--pch-storage=memory"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        try:
            yield Editor(top, server)
        finally:
            server.kill()


def sources(names):
    return [name for name in names if name.endswith((".c", ".h")) and not name.startswith("tests/stored/")]


@pytest.fixture
def student(tmp_path):
    """One who has begun to build, and then moved the tree."""
    first = Clone.of(tree(), tmp_path / "first")
    first.make("build/kernel/kern/main.c.o")
    moved = Clone(first.top.rename(tmp_path / "my tree é"))
    moved.make("build/user/objects/user/bin/cat.c.o")
    return moved


def test_definitions_and_real_mistakes_are_found_in_a_handout(student):
    assert not student.is_dirty()
    assert {".clangd", *(name for name in source_names() if name.startswith(".vscode/"))} <= tree().keys()
    assert {each["file"] for each in json.loads(student.read(DATABASE))} == set(sources(tree()))
    assert "SOLVED" not in student.read(DATABASE)
    with editing(student.top) as editor:
        assert editor.definition("kern/fs/namei.c", "vnode *") == "kern/fs/vnode.h"
        assert editor.definition("user/bin/cat.c", "iscntrl") == "user/lib/include/ctype.h"
        assert editor.complaints("kern/fs/namei.c") == []
        assert "undeclared identifier 'nil'" in editor.complaints("kern/fs/namei.c", "int a = nil;\n")[0]


def test_it_follows_new_files_and_not_the_choice_of_kernel(student):
    before = student.read(DATABASE)
    student.make("build/check/stage-2/kernel/kern/main.c.o", "CHECK=1", "STAGE=2", "WITHOUT=net")
    assert student.read(DATABASE) == before
    (student.top / "kern/core/a.c").write_text("a mistake\n")
    student.make("build/kernel/kern/core/a.c.o", fails=True)
    assert '"kern/core/a.c"' in student.read(DATABASE)


def test_no_labs_code_and_no_instrument_is_greyed_out(build):
    build("kernel")
    checking = next(name for name in sources(source_names()) if name.startswith("kern/observe/check/"))
    with editing(TOP) as editor:
        for name, flag in [("kern/fs/namecache.c", "SOLVED_NAMECACHE"), ("kern/fs/namei.c", "SOLVED_PRO100"),
                           ("kern/observe/profile/probes.c", "PROFILE"), (checking, "CHECK")]:
            assert editor.complaints(name, f"#ifndef {flag}\n#error grey\n#endif\n") == []


@pytest.mark.full
def test_clangd_has_no_complaint_about_any_file(build):
    build("kernel")
    with editing(TOP) as editor:
        assert [each for name in sources(source_names()) for each in editor.complaints(name)] == []


@pytest.mark.full
def test_clangd_has_no_complaint_about_any_file_of_a_handout(student):
    with editing(student.top) as editor:
        assert [each for name in sources(tree()) for each in editor.complaints(name)] == []


@pytest.mark.full
def test_a_function_is_found_in_a_file_that_was_never_opened(student):
    with editing(student.top, index=True) as editor:
        editor.complaints("kern/main.c")
        editor.await_index()
        assert editor.definition("kern/fs/namei.c", "vnode_get(") == "kern/fs/vnode.c"
        assert editor.definition("user/bin/cat.c", "next_option(") == "user/lib/util/command.c"
    assert not student.is_dirty()
