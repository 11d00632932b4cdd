"""Local Law 144, the EU AI Act and New York's insurance letter, each with its tables and words."""
