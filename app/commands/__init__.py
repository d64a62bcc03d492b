"""What the subcommands of `offhours` run. Their options are in `app/cli.py`."""
