"""The definitions of Stefanou (2026), where they differ from ours."""
