"""Cases from the graphs that a ggml tree's own tests build."""
