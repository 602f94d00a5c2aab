"""The work behind `mailhold init`: gathering the answers, and writing the home."""
