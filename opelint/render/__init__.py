"""Every way of showing a Report or a Plan."""
