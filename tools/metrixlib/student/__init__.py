"""What happens in a students' tree. docs/student.md describes the commands.

    history.py     where each lab began, and the kernel as it was then
    merge.py       a three-way merge that lets two labs stand side by side
    pack.py        the file that `make solution` writes
    adoption.py    installing that file, or a corrected handout
    submission.py  what is handed in
    review.py      what `make submit` warns of
    given.py       which files the student has changed or added
    origin.py      which release each of these came from, and so where it fits
"""
