"""Fitting RVFL networks: the paper's classifier, and the fabric grader's corrections."""
