"""The symdens command."""
