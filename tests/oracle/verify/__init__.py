"""One check a module. Each has `SHORT`, the arguments of its short round, `add_arguments` and `verify`."""
