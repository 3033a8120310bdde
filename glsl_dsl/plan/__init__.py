"""Graph and shapes -> GPU passes: what is stored, in what order, and what each pass computes."""
