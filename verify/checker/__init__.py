"""Re-establishing a certificate from its own contents, with no cache.

Where the certifier multiplied by a polycyclic tower, the checker enumerates cosets. Where the certifier climbed
that tower for subgroups, the checker makes cyclic extensions. It tests each witness directly, and it searches
again for each missing one, with a search of its own.
"""
