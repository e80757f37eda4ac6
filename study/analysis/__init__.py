"""From stored readings to tables, intervals and contrasts."""
