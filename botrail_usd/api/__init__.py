"""The documented fronts of the toolkit."""
