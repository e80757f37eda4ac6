"""A program and its evidence in English, made from the group and the readings alone."""
