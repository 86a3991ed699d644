"""Linear models of log expression, as in limma."""
