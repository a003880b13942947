"""From users' files and frames to typed tables: formats, column roles and policy forms."""
