"""The shell language: the scripts of sh_scripts.txt against dash, then error messages and limits."""

import resource
import subprocess
from pathlib import Path

import pytest

ARGS = '#!/bin/sh\nfor a do printf "[%s]" "$a"; done; echo\n'
MEGABYTE = 1 << 20


def read_scripts():
    scripts, group = [], None
    for number, line in enumerate(Path(__file__).with_name("sh_scripts.txt").read_text().splitlines(), 1):
        if line.startswith("## "):
            group = line[3:]
        elif line.startswith("| "):
            scripts[-1][1] += "\n" + line[2:]
        elif line and group:
            scripts.append([f"{group}:{number}", line])
    return [pytest.param(script, id=name) for name, script in scripts]


@pytest.fixture(scope="module")
def sh(build):
    return str(build("build/user/bin/sh") / "user/bin/sh")


@pytest.fixture
def execute(tmp_path):
    """Returns a function that runs a shell in a new, empty folder."""
    (tmp_path / "args").write_text(ARGS)
    (tmp_path / "args").chmod(0o755)

    def execute(shell, *arguments, memory=None, **options):
        folder = tmp_path / f"run{len(list(tmp_path.iterdir()))}"
        folder.mkdir()
        (folder.with_suffix(".sh")).symlink_to(shell)  # a path without spaces, for $SH
        environment = {"PATH": f"{tmp_path}:/usr/bin:/bin", "SH": str(folder.with_suffix(".sh"))}
        limit = memory and (lambda: resource.setrlimit(resource.RLIMIT_DATA, (memory, memory)))
        options.setdefault("input", "")
        return subprocess.run(["sh", *arguments], executable=shell, cwd=folder, env=environment, timeout=60,
                              capture_output=True, text=True, errors="replace", preexec_fn=limit, **options)
    return execute


@pytest.mark.parametrize("script", read_scripts())
def test_same_as_dash(sh, execute, script):
    ours, theirs = execute(sh, "-c", script), execute("/bin/dash", "-c", script)
    assert (ours.stdout, ours.returncode) == (theirs.stdout, theirs.returncode), ours.stderr
    # Whether a background job's death is reported depends on when it is noticed.
    assert bool(ours.stderr) == bool(theirs.stderr) or "kill" in script, ours.stderr + theirs.stderr


@pytest.mark.parametrize("script, message", [
    (":\nif true; then\n:\ndone", "line 4: syntax error: unexpected 'done', expected 'fi'"),
    (":\n: 'open\n\n", "line 2: syntax error: missing closing '"),
    ("while :; do\n:", "line 2: syntax error: unexpected end of file, expected 'done'"),
    (": <<E\n\nE\n: >\n", "line 4: syntax error: unexpected newline, expected a word"),
    ("f() {\nmissing\n}\nf", "line 2: missing: not found"),
    ("\n: $((1/0))", "line 2: arithmetic: division by zero in '1/0'"),
    ("printf '\\177ELF' >f; chmod +x f; ./f", "line 1: ./f: Exec format error"),
])
def test_errors_name_line_and_cause(sh, execute, script, message):
    result = execute(sh, input=script)
    assert result.stderr == f"sh: {message}\n"
    assert result.returncode > 0


@pytest.mark.parametrize("script", [
    "( " * 50000, "{ " * 50000, ": " + "$( " * 50000, ": " + "${x-" * 50000, "if " * 50000,
    ": $((" + "(" * 50000 + "1" + ")" * 50000 + "))", ": $((" + "-" * 50000 + "1))",
    "f() { f; }; f", "x='eval $x'; eval $x", "if false; then :; " + "elif ! :; then :; " * 9000 + "fi",
], ids=lambda script: script[:12])
def test_deep_nesting_is_an_error(sh, execute, script):
    result = execute(sh, input=script)
    assert (result.returncode, result.stderr) == (2, "sh: line 1: nested too deeply\n")


def test_patterns_do_not_take_exponential_time(sh, execute):
    assert execute(sh, "-c", f"case {'a' * 200} in {'*a' * 50}b) exit 1; esac").returncode == 0


def test_commands_can_read_the_rest_of_standard_input(sh, execute):
    assert execute(sh, input="read x\ndata\necho $x; cat\nrest\n").stdout == "data\nrest\n"


def test_long_lines_and_lists_work(sh, execute):
    script = f"x={'a' * 200000}; {': && ' * 20000} {':; ' * 20000} echo ${{#x}}"
    assert execute(sh, input=script).stdout == "200000\n"


@pytest.mark.parametrize("script", ["x=a; while :; do x=$x$x; done", 'set a; while :; do set "$@" "$@"; done',
                                    "while :; do eval v$((i+=1))=$SH; done"])
def test_no_memory_is_an_error_that_the_prompt_survives(sh, execute, script):
    result = execute(sh, "-c", script, memory=MEGABYTE)
    assert (result.returncode, result.stderr) == (2, "sh: line 1: out of memory\n")
    if "eval" not in script:
        assert execute(sh, "-i", input=script + "\nexit 9\n", memory=MEGABYTE).returncode == 9


def test_long_loop_does_not_grow(sh, execute):
    script = """
        i=0
        while case $i in 30000) false; esac; do
            eval 'f() { local a="$1" b; set -- x y; v=${a%0}; }'
            t=1 f $((i += 1)) /de[v] >/dev/null
            trap ": $i" USR1
            command eval ': ${u?}' 2>&-
            read line <<-E
\t\t$i
\t\tE
        done
        echo $line"""
    result = execute(sh, "-c", script, memory=MEGABYTE // 4)
    assert (result.stdout, result.stderr) == ("30000\n", "")


def test_wait_gives_the_status_of_a_job_that_ended_long_ago(sh, execute):
    script = """
        i=0
        while case $i in 600) false; esac; do
            (exit $((i % 100))) &
            pids="$pids $!" i=$((i + 1))
        done
        for pid in $pids; do wait $pid; statuses="$statuses $?"; done
        echo $statuses"""
    assert execute(sh, "-c", script).stdout.split() == [str(i % 100) for i in range(600)]


@pytest.mark.parametrize("script", ["$SH -c 'kill -9 $$' | cat", "x=$($SH -c 'kill -9 $$')"])
def test_a_killed_process_is_reported_wherever_it_stood(sh, execute, script):
    assert execute(sh, "-c", script).stderr == "Killed\n"


def test_a_directory_that_cannot_be_listed_is_not_taken_for_an_empty_one(sh, execute):
    script = """touch a; ulimit -n 4; exec "$0" -c 'exec 3<a; set -- *; pwd'"""
    result = execute("/bin/dash", "-c", script, sh)
    assert (result.returncode, result.stdout) == (2, "")
    assert "cannot expand a pattern: .: Too many open files" in result.stderr


def test_the_writers_of_long_here_documents_do_not_pile_up(sh, execute):
    script = (f"for i in $(seq 200); do read x <<E\n{'a' * 5000}\nE\ndone; "
              "read children </proc/$$/task/$$/children; echo $children")
    result = execute(sh, "-c", script)
    assert result.stderr == "" and len(result.stdout.split()) < 100


def test_login_shell_reads_the_profile_and_survives_its_errors(sh, tmp_path):
    (tmp_path / ".profile").write_text("greeting=hello\nfi\n")
    for name, expected in ("-sh", "hello"), ("sh", ""):
        result = subprocess.run([name, "-c", 'echo "<$greeting>"'], executable=sh, capture_output=True,
                                text=True, env={"HOME": str(tmp_path)}, timeout=60)
        assert result.stdout.endswith(f"<{expected}>\n")
        assert (".profile: line 2: syntax error" in result.stderr) == bool(expected)
