"""From records to a Document, and from a Document to HTML, PDF and the terminal."""
