"""From logits to integer terms, arranged in stages. `search` joins the steps."""
