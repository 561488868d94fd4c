"""Times a statement on each variant: `trials` starts a `timer` process for each turn, and `verdicts` weighs them."""
