"""Many bandits and seeds on one dataset, from a spec, with stored runs and a report."""
