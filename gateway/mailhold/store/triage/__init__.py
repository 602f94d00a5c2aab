"""What triage decided and did, what it has yet to tell, and the rules that it proposes."""
