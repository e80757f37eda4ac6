"""Campaigns of many seeds: their folders, their statistics, their report and their commands."""
