"""Triage: keep the inbox quiet, reversibly, and speak only when a person is needed."""
