"""All that belongs to the reference study, Stefanou (2026): its figures, its claims and its cell-wide readings."""
