"""The lint rules, a file each. A file's docstring is its rule's only documentation."""
