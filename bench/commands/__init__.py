"""The work behind each `bench` command, imported only when it runs."""
