"""Reports from a kernel profile that `kprof -o` saved."""
