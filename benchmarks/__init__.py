from mailhold.logs import configure_logging

# The benchmarks hold drafts and run servers themselves, whose logs would bury the figures.
configure_logging("error")
