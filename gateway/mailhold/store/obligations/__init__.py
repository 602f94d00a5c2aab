"""Items to judge, the obligations made of them, and what happened to those."""
