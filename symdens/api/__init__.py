"""The derive functions and the objects that users hold: the only place where the parts meet."""
