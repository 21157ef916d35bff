"""The `bayes3d` command. Each subcommand is a module with a `run` function, imported only when used."""
