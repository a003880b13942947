"""The table of terms, and what is estimated from it: values, lifts and their intervals."""
