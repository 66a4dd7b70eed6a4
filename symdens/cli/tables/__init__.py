"""From a file as people save it to columns of numbers, or to a message that names the row."""
