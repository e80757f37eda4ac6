"""What two groups share: isomorphisms, table bijections and invariants."""
