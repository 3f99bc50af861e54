"""The kernel profiler, against loads whose true cost is known some other way. Bochs makes them exact."""

import re
import shlex
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest

from metrixlib import host
from metrixlib.profile import calltree

DISK_LOAD = "dd if=/dev/hda of=/dev/null bs=64k count=%d 2>/dev/null"
NO_TSC = ["cpu.hide_cpuid=1"]
BY_PIO = "ide.dma=0"  # so that the disk's interrupt handler has work to do


@pytest.fixture(scope="module")
def load(guest_program):
    return guest_program(Path(__file__).with_name("profile_load.c"))


@pytest.fixture(scope="module")
def profile_each(metrix, load, tmp_path_factory):
    """Runs `kprof ARGUMENTS` for each name in one boot. NAME, NAME.out and NAME.txt appear in a folder."""
    def profile_each(options, **runs):
        folder = tmp_path_factory.mktemp("profiles")
        script = "".join(f" && kprof -o {name} -n 999 {words} >{name}.out 2>{name}.txt"
                         for name, words in runs.items())
        done = metrix("run", *options, "--opt", BY_PIO, "--timeout", 120, "--put", f"{load}:/bin/load",
                      "--get", f"/p:{folder}", "--", "mkdir /p && cd /p && load stat 1" + script)
        assert done.returncode == 0, done.stderr
        return folder
    return profile_each


@pytest.fixture(scope="module")
def sampled(profile_each):
    return profile_each([], split="-r 4096 load split 200", disk=f"-r 8192 sh -c '{DISK_LOAD % 150}'",
                        stat="-r 8192 load stat 20000", getpid="-r 2 load getpid 100000")


@pytest.fixture(scope="module")
def exact(profile_each):
    return profile_each(["--profile"], getpid="-e load getpid 10000", turns="-e load turns 300",
                        stat="-e load stat 300", disk=f"-e sh -c '{DISK_LOAD % 30}'")


def report(metrix, *arguments):
    done = metrix("profile", *arguments)
    assert done.returncode == 0, done.stderr
    return done.stdout.decode()


def row(text, label):
    return re.search(rf"^\s*{label}\s+(.*)$", text, re.M)[1].split()


def instructions(function, kernel=host.BUILD / "profile/metrix.elf"):
    """How many instructions a function with no branches has between its two probes."""
    listing = subprocess.check_output(["objdump", "-d", "--no-show-raw-insn", f"--disassemble={function}",
                                       kernel], text=True)
    return listing.partition("<__fentry__>")[2].partition("<__return__>")[0].count("\n") - 1


def check_split(folder, points):
    in_kernel, in_user = map(int, (folder / "split.out").read_text().split())
    profile = calltree.read(folder / "split")
    reading = profile.merged("sys_read").total
    truth = in_kernel / (in_kernel + in_user)
    assert 0.6 < truth < 0.9
    assert reading / (reading + profile.user) == pytest.approx(truth, abs=points / 100)


def test_samples_find_a_known_split(sampled):
    check_split(sampled, 2)
    assert (sampled / "split.txt").read_text().splitlines()[3].endswith("  zero_user")


def test_samples_have_the_true_callers(sampled, exact):
    """Nearly every sampled pair of caller and callee is one that the probes saw, or a tail call from one."""
    truth = calltree.read(exact / "stat").merged("sys_statx")
    found = calltree.read(sampled / "stat").merged("walk_to")
    below = {(node.name.partition("@")[0], inner.name.partition("@")[0])
             for node in truth.walk() for inner in node.walk()}
    wrong = sum(child.total for node in found.walk() for child in node.children.values()
                if child.address and (node.name.partition("@")[0], child.name.partition("@")[0]) not in below)
    assert found.total > 200 and wrong < found.total / 50
    assert "vnode_find" in found.children["namecache_lookup"].children


def test_sampling_says_how_much_masked_code_it_missed(sampled, exact):
    """The disk's interrupt handler runs masked. The probes can see it, and the two must agree."""
    def share(profile):
        return profile.merged("handle_interrupt").total / profile.kernel.total

    profile = calltree.read(sampled / "disk")
    assert share(profile) == pytest.approx(share(calltree.read(exact / "disk")), abs=0.08)
    assert share(profile) > 0.3
    masked = int(re.search(r"masked code: (\d+) samples", (sampled / "disk.txt").read_text())[1])
    assert masked >= profile.merged("handle_interrupt").total


def test_exact_time_is_the_count_of_instructions(exact):
    getpid = calltree.read(exact / "getpid").merged("sys_getpid")
    # An interrupt that happens to come inside the function leaves a few instructions of its probes behind.
    assert getpid.calls == 10000 and getpid.own == pytest.approx(10000 * instructions("sys_getpid"),
                                                                 rel=0.001)
    assert re.search(rf" {getpid.own} +10000 +[\d.]+  sys_getpid$", (exact / "getpid.txt").read_text(), re.M)


def test_the_parts_of_a_call_add_up_to_its_time_without_probes(metrix, sampled, exact):
    profile = calltree.read(exact / "getpid")
    table = report(metrix, "syscall", exact / "getpid", "getpid")
    *parts, total = map(float, row(table, "us"))
    assert sum(parts) == pytest.approx(total, abs=0.005) and "10000 calls" in table
    unprobed = int((sampled / "getpid.out").read_text()) / 100000
    assert total + profile.microseconds(profile.user) / 10000 == pytest.approx(unprobed, rel=0.08)


def test_other_tasks_and_interrupts_are_not_charged_to_a_call(exact):
    profile = calltree.read(exact / "turns")
    yields = profile.merged("sys_sched_yield")
    assert yields.calls == 600 and yields.total < profile.user / 20
    assert not any(node.name.startswith("sys_") for child in yields.ranked() for node in child.walk())
    ticks = profile.kernel.children["[interrupt]"].outermost("clock_tick")
    assert profile.merged("clock_tick").calls == sum(node.calls for node in ticks) > 3


def test_the_table_for_namei(metrix, exact):
    table = report(metrix, "children", exact / "stat")
    own, children, total = (float(row(table, part)[0]) for part in ("self", "children", "total"))
    assert 300 <= int(row(table, "namei:")[0]) <= 303
    assert 0 < own < children and own + children == pytest.approx(total, abs=0.002)
    assert float(row(table, "namecache_lookup")[-1]) == pytest.approx(2, abs=0.02)  # /etc/passwd has 2 parts


@pytest.mark.parametrize("mode", ["exact", "sampled"])
def test_gprof_agrees_with_the_guest(metrix, request, image, tmp_path, mode):
    image()
    folder = request.getfixturevalue(mode)
    advice = report(metrix, "gmon", folder / "stat", "-o", tmp_path / "gmon.out").splitlines()[-1]
    text = subprocess.check_output([*shlex.split(advice), "-b", "-p"], cwd=host.TOP, text=True)
    theirs = {words[-1]: words for words in map(str.split, text.splitlines()[5:])}
    ours = [words for words in map(str.split, (folder / "stat.txt").read_text().splitlines())
            if re.fullmatch(r"[\d.]+", words[0]) and "." in words[0]]
    assert len(ours) > 10
    for words in ours[:10]:
        assert float(theirs[words[-1]][0]) == pytest.approx(float(words[0]), abs=0.11)
        assert mode == "sampled" or theirs[words[-1]][3] == words[3]


def test_a_flame_graph_has_true_widths(metrix, exact, tmp_path):
    report(metrix, "flame", exact / "stat", "-o", tmp_path / "f.svg")
    widths = {box[0].text.partition(":")[0]: float(box[1].get("width"))
              for box in ElementTree.parse(tmp_path / "f.svg").findall("{*}g")}
    profile = calltree.read(exact / "stat")
    assert widths["sys_statx"] / widths["kernel"] == pytest.approx(
        profile.merged("sys_statx").total / profile.kernel.total, abs=0.001)


def test_names_stay_text_and_logs_are_read(metrix, tmp_path):
    text = ("boot noise \xff\n# cat p\nkprof 1\nmode sampled\nunit samples\nrate 1024\n"
            "node 0 1 0 0 [user]\nnode 1 9 0 c0100000 </text><script>&\nend\n# ")
    log = tmp_path / "<log>"
    log.write_bytes(text.replace("\n", "\r\n").encode("latin-1"))
    report(metrix, "flame", log, "-o", tmp_path / "f.svg")
    texts = [element.text for element in ElementTree.parse(tmp_path / "f.svg").findall(".//{*}text")]
    assert "</text><script>&" in texts and "<log>" in texts
    for old, new, message in [("end\n# ", "", "cut short"), ("node 1 9", "node 3 9", ":8: 'node 3"),
                              ("kprof 1", "kprof 2", "only version 1"), ("kprof 1", "", "holds no profile"),
                              ("rate 1024", "rate 0", "lacks its"), ("", "", "needs call counts")]:
        log.write_text(text.replace(old, new))
        done = metrix("profile", "syscall", log, "getpid")
        assert done.returncode == 125 and message in done.stderr.decode()


def test_refusals_and_that_nothing_stays_behind(run, load):
    result = run("""
        kprof -e true; kprof -r 1000 true; kprof kprof true 2>&1 | grep another >&2; load student kprof true
        kprof sh -c 'exit 7' 2>/dev/null; echo $?
        held() { kstat memory.drop_caches=1; kstat -n memory.free cache.pages >/tmp/m; cat /tmp/m; }
        held >/dev/null; held
        kprof sh -c 'kill -9 $PPID' 2>/dev/null; kprof true 2>/dev/null; sleep 0.2
        held; kstat sleep 0.3 2>&1 | grep interrupt.device""", put={"/bin/load": load}, emu="bochs")
    for message in ("needs a kernel with probes", "power of two", "another profile", "only root"):
        assert message in result.stderr
    status, free, cached, free_after, cached_after, *interrupts = result.stdout.splitlines()
    assert status == "7" and int(free) + int(cached) == int(free_after) + int(cached_after)
    assert not interrupts or int(interrupts[0].split()[1]) < 20


@pytest.mark.full
def test_the_starter_kernel_without_a_time_stamp_counter(profile_each):
    options = ["--stage", 0, "--opt", *NO_TSC]
    check_split(profile_each(options, split="-r 4096 load split 200"), 2)
    folder = profile_each([*options, "--profile"], getpid="-e load getpid 30000", split="-e load split 20")
    profile = calltree.read(folder / "getpid")
    getpid, per_instruction = profile.merged("sys_getpid"), 1 / 50  # microseconds, in Bochs
    assert profile.unit == "counts" and getpid.calls == 30000
    assert profile.microseconds(getpid.own) / 30000 == pytest.approx(
        instructions("sys_getpid", host.BUILD / "profile/stage-0/metrix.elf") * per_instruction,
        abs=2 * per_instruction)
    zeroing = calltree.read(folder / "split").merged("zero_user")
    assert profile.microseconds(zeroing.own) == pytest.approx(20 * 6 * 65536 / 4 * per_instruction, rel=0.04)


@pytest.mark.full
def test_a_486_with_little_memory(profile_each):
    options = ["--pc", 486, "--mem", 4, "--opt", *NO_TSC]
    folder = profile_each([*options, "--profile"], split="load split 1500",
                          ls="-e sh -c 'ls -lR / | sort | wc'")
    profile = calltree.read(folder / "split")
    assert profile.merged("sys_read").total > 2 * profile.merged("clock_tick").total
    assert calltree.read(folder / "ls").merged("sys_statx").calls > 100
