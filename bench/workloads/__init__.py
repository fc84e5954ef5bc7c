"""Every module here is imported, and registers its targets with @target."""
