"""Frame to verdict on this machine, beside the fabric paper's recipe."""
