"""The source tree itself: its repository, its checksums, its lines of code, and its layers."""
