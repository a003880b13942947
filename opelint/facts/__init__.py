"""Plain records of what was measured, for rules and reports. No numeric library is imported.

A NaN stands for "undefined", and becomes `null` in JSON. A field declared with `repr=False`
is for the rules alone, and stays out of reports.
"""
