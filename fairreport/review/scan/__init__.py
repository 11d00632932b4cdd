"""`scan`: the search for subgroups that are treated worse.

`edges` cuts amounts into bands, `candidates` lists the subgroups and screens them all at once,
`search` confirms the best few with the engine's bounds, and `disclosure` withholds figures.
"""
