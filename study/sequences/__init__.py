"""The files of `study words` and `study track`."""
