"""Certificates for pairs of groups, their checker, the search for pairs, and their commands."""

FORMAT = 1  # of certificates
