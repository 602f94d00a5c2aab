"""What the owner owes and is owed. Code finds the facts, and a model only judges."""
