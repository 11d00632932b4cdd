"""`plan`: what an audit of these people could show."""
