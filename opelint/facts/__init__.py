"""Plain records of what was measured, for rules and reports. No numeric library is imported."""
