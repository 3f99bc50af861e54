"""The subcommands of tools/metrix. Each module here is found by its name, and provides:

    a docstring, whose first line is its help
    add_arguments(parser: argparse.ArgumentParser) -> None
    main(arguments: argparse.Namespace) -> int, the exit status
"""
