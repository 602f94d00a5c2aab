from mailhold.logs import configure_logging

# The benchmarks hold drafts and run servers in their own process, whose logs would bury the figures.
configure_logging("error")
