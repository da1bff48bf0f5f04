"""Three ways to run a backbone, behind one interface."""
