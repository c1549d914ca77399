"""The main process's part: which run is made next, by which worker, and how it ended."""
