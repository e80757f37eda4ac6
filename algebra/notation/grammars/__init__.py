"""The lark grammars, one for each form. This is a package so that they are installed with it."""
