"""From a Tally and a Policy to the record of an audit."""
