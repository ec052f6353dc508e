"""What the measures share: a sandbox, the programs under test, traffic and the table of results."""
