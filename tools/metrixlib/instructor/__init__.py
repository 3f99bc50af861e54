"""What only an instructor needs. Like every folder of this name, it is left out of a handout.

handout, redact and release make what is given out; mutation and workshop try the graders. The rest is
grade-class, in the order of a run:

    download, archives, unpack          the submissions, however they were packed
    course, roster, rows, teams, lms    the class, from its sheets
    labels, names, owners               whose each file is
    session, kit, sandbox               grading
    changes, starters, diffs            what a student changed
    statements, additions               which of it is new code for this lab
    normal_form, dead_code              that code without its disguises
    similarity                          who else has that
    arrivals, lateness, marks           what else a grade depends on
    gradebook, blind, review, pages/    what markers read
    output, record, book_edits          the folder of grades, and markers' edits in it
    upload                              what goes back to the service
"""
