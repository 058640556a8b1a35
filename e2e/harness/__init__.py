"""What the end-to-end suites and the benchmarks share. Everything here stays on loopback."""
