"""The methods paragraph. Each module has the sentences of one topic's tools, and ``text`` puts them together."""
