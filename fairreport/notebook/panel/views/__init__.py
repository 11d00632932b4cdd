"""The panel's tabs, which `tabs` lists."""
