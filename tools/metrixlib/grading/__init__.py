"""`make grade`. docs/grading.md explains the rubric and how to write a test.

    rubric.py      what is graded, read from labs/NN-name/rubric.json
    grader.py      runs the tests; grade() is the entry point
    attempt.py     runs one of them once
    trial.py       what a test's check may do
    repeat.py      the check on a saved measurement
    submitted.py   the other files that were handed in; reuse.py fits a result to other such files
    sweep.py       moves the clock interrupt across a system call
    guest.py       a machine that takes orders, and the verdict if it stops doing so
    spin.py        notices early that its kernel loops
    debugger.py    its Bochs, through whose debugger the orders and the answers travel
    recorder.py    records its machines; replay.py has that done for `make debug LAB=n`
    landmarks.py   finds where a recorded test goes wrong
    kernel.py      the file that is being graded
    starter.py     the kernel that shows whether a failure is the machine's
    limits.py      the host's time and disk
    results.py     the score, for a terminal and for Gradescope
"""

# Raise this when the same submission, rubric and seed could get another score.
VERSION = 4
