"""The table of ``docs/performance.md``: every feature and interface beside its peers."""
