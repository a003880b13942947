"""Learning policies behind one batched interface, which serves replay and simulation alike."""
