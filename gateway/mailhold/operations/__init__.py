"""Running mailhold for months: metrics, alerts, the trail in the log, backup and restore."""
