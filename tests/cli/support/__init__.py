"""What the command-line tests share: the runner, trace builders and a naive reference."""
