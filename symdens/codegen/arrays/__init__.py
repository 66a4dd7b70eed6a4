"""The source of a module for a family with vectors or matrices."""
