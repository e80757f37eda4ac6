"""What a group's data must obey before it is cached. A failure raises `BrokenLaw` and names the law."""
