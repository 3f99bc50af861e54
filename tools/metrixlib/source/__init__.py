"""The source tree itself: its repository, its checksums, and the layers of its folders."""
