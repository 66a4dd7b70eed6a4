"""`python -m symdens`."""

from .cli import main

main()
